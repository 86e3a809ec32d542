"""Settings of the disease models."""

from __future__ import annotations

from typing import Literal

from pydantic import model_validator

from edge.records import Crop
from edge.settings.section import Section, SettingsPath

Backend = Literal["auto", "tensorrt", "openvino", "onnxruntime"]
Precision = Literal["int8", "fp16", "fp32"]
"""In the order of stepping down."""


class VisionSettings(Section):
    backend: Backend = "auto"
    """auto takes the first of these that is installed."""
    precision: Precision = "fp16"
    """What TensorRT tries first. An engine that fails its checks gives way to the next.
    Unless this is fp32, OpenVINO tries bfloat16 on a CPU that has it."""
    calibration_photos: dict[Crop, SettingsPath] = {}  # noqa: RUF012
    """For int8: a folder of your own photos of each crop, healthy and diseased. No labels."""
    bundles: dict[Crop, SettingsPath] = {}  # noqa: RUF012
    """A bundle folder for a crop, in place of the shipped one."""
    backbone_dir: SettingsPath | None = None
    """A folder with the published backbone, for a station that never reaches the model hub."""
    experimental: bool = False
    """Also alert on diseases that had too few photos for their accuracy to be measured."""

    @model_validator(mode="after")
    def _int8_has_photos(self) -> VisionSettings:
        if self.precision == "int8" and not self.calibration_photos:
            raise ValueError("int8 needs photos, such as 'calibration_photos: {maize: my-photos}'")
        return self
