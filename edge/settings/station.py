"""The whole settings file."""

from typing import Annotated

import platformdirs
from pydantic import AfterValidator, Field

from edge.settings.advice import AdviceSettings
from edge.settings.board import BoardSettings
from edge.settings.camera import CameraSettings
from edge.settings.flight import FlightSettings
from edge.settings.geotag import GeotagSettings
from edge.settings.link import LinkSettings
from edge.settings.mqtt import MqttSettings
from edge.settings.section import Section, SettingsPath
from edge.settings.sensors import SensorTopic, refuse_two_gauges
from edge.settings.vision import VisionSettings


class Settings(Section):
    station: str = Field("station", pattern=r"^[\w.-]{1,64}$")
    """This station's name in MQTT topics: letters, digits, dots, dashes and underscores."""
    state_dir: SettingsPath = Field(
        default_factory=lambda: platformdirs.user_state_path("cropscout")
    )
    """Where findings, photos and flight logs are kept."""
    cache_dir: SettingsPath = Field(
        default_factory=lambda: platformdirs.user_cache_path("cropscout")
    )
    """Where prepared models and TensorRT engines are kept."""
    simulated: bool = False
    """Mark all records as simulated. A simulator that shows itself is marked regardless."""
    board: BoardSettings = BoardSettings()
    link: LinkSettings = LinkSettings()
    flight: FlightSettings = FlightSettings()
    camera: CameraSettings = CameraSettings()
    geotag: GeotagSettings = GeotagSettings()
    vision: VisionSettings = VisionSettings()
    mqtt: MqttSettings = MqttSettings()
    advice: AdviceSettings = AdviceSettings()
    sensors: Annotated[list[SensorTopic], AfterValidator(refuse_two_gauges)] = Field([])
    """Live weather, from topics on the same broker."""
