"""Settings of the MQTT connection."""

from pydantic import Field

from edge.settings.section import Section


class MqttSettings(Section):
    host: str = "127.0.0.1"
    """The broker's host."""
    port: int = Field(1883, ge=1, le=65535)
    """The broker's port."""
