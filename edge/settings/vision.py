"""Settings of the disease models."""

from typing import Literal

from edge.records import Crop
from edge.settings.section import Section, SettingsPath

Backend = Literal["auto", "tensorrt", "openvino", "onnxruntime"]


class VisionSettings(Section):
    backend: Backend = "auto"
    """auto takes the first of these that is installed."""
    bundles: dict[Crop, SettingsPath] = {}  # noqa: RUF012
    """A bundle folder for a crop, in place of the shipped one."""
    backbone_dir: SettingsPath | None = None
    """A folder with the published backbone, for a station that never reaches the model hub."""
    experimental: bool = False
    """Also alert on diseases that had too few photos for their accuracy to be measured."""
