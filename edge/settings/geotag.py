"""Settings that place a pixel on the ground: the lens, the mount and the shutter."""

from typing import Literal

from pydantic import Field, model_validator

from edge.settings.section import Section


class LensSettings(Section):
    """The lens at its widest zoom. Give its size, and one of three ways to its focal length."""

    width_px: int = Field(gt=0)
    """The width of a full-size photo. Smaller frames and crops are fitted to it."""
    height_px: int = Field(gt=0)
    """The height of a full-size photo."""
    focal_length_mm: float | None = Field(None, gt=0)
    """The true focal length, not its 35 mm equivalent. It needs sensor_width_mm."""
    sensor_width_mm: float | None = Field(None, gt=0)
    """The width of the sensor."""
    hfov_deg: float | None = Field(None, gt=0, lt=140)
    """The horizontal field of view, not the diagonal one."""
    calibration_px: tuple[float, float, float, float] | None = None
    """fx, fy, cx and cy from an OpenCV calibration."""
    distortion: tuple[float, float, float, float, float] = (0.0, 0.0, 0.0, 0.0, 0.0)
    """k1, k2, p1, p2 and k3 from an OpenCV calibration."""

    @model_validator(mode="after")
    def _one_focal_length(self) -> "LensSettings":
        if (self.focal_length_mm is None) != (self.sensor_width_mm is None):
            raise ValueError("give focal_length_mm and sensor_width_mm together")
        if [self.focal_length_mm, self.hfov_deg, self.calibration_px].count(None) != 2:
            raise ValueError(
                "give exactly one of focal_length_mm with sensor_width_mm, hfov_deg "
                "and calibration_px"
            )
        if self.calibration_px and min(self.calibration_px) <= 0:
            raise ValueError("calibration_px is fx, fy, cx and cy, all above 0")
        return self


class GeotagSettings(Section):
    mount: Literal["gimbal", "servo", "fixed"] = "gimbal"
    """gimbal reports its angles to the horizon. servo is ArduPilot's servo mount (MNT1_TYPE 1),
    which reports them to the airframe. fixed is a camera bolted to the airframe."""
    fixed_pitch_deg: float = Field(-90.0, ge=-180, le=180)
    """A fixed camera's pitch on the airframe: 0 looks ahead and -90 straight down."""
    fixed_yaw_deg: float = Field(0.0, ge=-360, le=360)
    """A fixed camera's turn to the right. At 0 the top of the picture is towards the nose."""
    fixed_roll_deg: float = Field(0.0, ge=-180, le=180)
    """A fixed camera's roll about its own view."""
    shutter_lag_s: float = Field(0.0, ge=0, le=2)
    """From the autopilot's trigger report to the exposure. 0 where a hot shoe is wired."""
    angle_error_deg: float = Field(1.0, gt=0, le=30)
    """How well the camera's tilt is known, as one standard deviation."""
    lens: LensSettings | None = None
    """The lens. It overrides what the camera reports."""
