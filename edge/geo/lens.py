"""The camera model: from what is known of a lens to the direction of each pixel."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge.records import Lens
from edge.settings.geotag import LensSettings

_RADII = np.linspace(0.0, 3.0, 3001)
"""Tangents of the angle from the axis, out to a 143 degree field of view."""


def lens_from_settings(settings: LensSettings) -> Lens:
    size = settings.width_px, settings.height_px
    if settings.calibration_px:
        lens = Lens(*size, *settings.calibration_px)
    elif settings.focal_length_mm and settings.sensor_width_mm:
        lens = lens_from_sensor(settings.focal_length_mm, settings.sensor_width_mm, *size)
    else:
        assert settings.hfov_deg
        lens = lens_from_fov(settings.hfov_deg, *size)
    return replace(lens, distortion=settings.distortion)


def lens_from_sensor(
    focal_mm: float, sensor_width_mm: float, width_px: int, height_px: int
) -> Lens:
    focal_px = focal_mm / sensor_width_mm * width_px
    return Lens(width_px, height_px, focal_px, focal_px, (width_px - 1) / 2, (height_px - 1) / 2)


def lens_from_fov(hfov_deg: float, width_px: int, height_px: int) -> Lens:
    return lens_from_sensor(1.0, 2 * math.tan(math.radians(hfov_deg) / 2), width_px, height_px)


def zoomed(lens: Lens, factor: float) -> Lens:
    """The lens at `factor` times its focal length."""
    return replace(lens, fx_px=lens.fx_px * factor, fy_px=lens.fy_px * factor)


def fit_lens(lens: Lens, width_px: int, height_px: int) -> Lens | None:
    """The lens of a frame that was shrunk, or cut about its middle to another shape.

    None for a frame that was turned on its side, since nothing says which way.
    """
    if (width_px - height_px) * (lens.width_px - lens.height_px) < 0:
        return None
    scale = max(width_px / lens.width_px, height_px / lens.height_px)
    return Lens(
        width_px,
        height_px,
        lens.fx_px * scale,
        lens.fy_px * scale,
        (lens.cx_px - (lens.width_px - 1) / 2) * scale + (width_px - 1) / 2,
        (lens.cy_px - (lens.height_px - 1) / 2) * scale + (height_px - 1) / 2,
        lens.distortion,
    )


def pixel_rays(lens: Lens, pixels: ArrayLike) -> NDArray[np.float64]:
    """For each (x, y) pixel, a direction (1, right, down). NaN where the model does not reach."""
    seen = (np.asarray(pixels, float) - (lens.cx_px, lens.cy_px)) / (lens.fx_px, lens.fy_px)
    true = _undistort(seen, *lens.distortion) if any(lens.distortion) else seen
    return np.column_stack([np.ones(len(true)), true])


def _undistort(
    seen: NDArray[np.float64], k1: float, k2: float, p1: float, p2: float, k3: float
) -> NDArray[np.float64]:
    # OpenCV's iteration stops many pixels short in the corners of a wide drone lens, so the
    # radial term is inverted by table, up to the radius at which the polynomial folds back.
    bent = _RADII * (1 + k1 * _RADII**2 + k2 * _RADII**4 + k3 * _RADII**6)
    rising = np.logical_and.accumulate(np.diff(bent, prepend=-1.0) > 0)
    radial = seen
    for _ in range(8):
        radius = np.maximum(np.hypot(*radial.T), 1e-12)
        true = radial * (np.interp(radius, bent[rising], _RADII[rising]) / radius)[:, None]
        x, y = true.T
        r2 = x * x + y * y
        radial = seen - np.column_stack(
            [2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y]
        )
    return np.where((radius <= bent[rising][-1])[:, None], true, np.nan)
