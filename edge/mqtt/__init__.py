"""Publishing to dashboards."""

from edge.mqtt.publisher import Publisher

__all__ = ["Publisher"]
