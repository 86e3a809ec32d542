"""Unit quaternions, as MAVLink writes them: w, x, y, z."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from edge.records import Quaternion


def from_angles(roll_rad: float, pitch_rad: float, yaw_rad: float) -> Quaternion:
    """Yaw, then pitch, then roll, as aircraft and gimbals give them."""
    yaw = (math.cos(yaw_rad / 2), 0.0, 0.0, math.sin(yaw_rad / 2))
    pitch = (math.cos(pitch_rad / 2), 0.0, math.sin(pitch_rad / 2), 0.0)
    roll = (math.cos(roll_rad / 2), math.sin(roll_rad / 2), 0.0, 0.0)
    return compose(compose(yaw, pitch), roll)


def from_degrees(roll_deg: float, pitch_deg: float, yaw_deg: float) -> Quaternion:
    return from_angles(math.radians(roll_deg), math.radians(pitch_deg), math.radians(yaw_deg))


def compose(outer: Quaternion, inner: Quaternion) -> Quaternion:
    """The attitude of a part that is turned by `inner` on a base that is turned by `outer`."""
    a, b, c, d = outer
    w, x, y, z = inner
    return (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )


def blend(start: Quaternion, end: Quaternion, share: float) -> Quaternion:
    """The attitude `share` of the short way from `start` to `end`."""
    weight = math.copysign(share, _dot(start, end))
    w, x, y, z = ((1 - share) * a + weight * b for a, b in zip(start, end, strict=True))
    size = math.hypot(w, x, y, z)
    return w / size, x / size, y / size, z / size


def degrees_between(one: Quaternion, other: Quaternion) -> float:
    return math.degrees(2 * math.acos(min(1.0, abs(_dot(one, other)))))


def as_matrix(rotation: Quaternion) -> NDArray[np.float64]:
    w, x, y, z = rotation
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]], float)
    return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)


def _dot(one: Quaternion, other: Quaternion) -> float:
    return sum(a * b for a, b in zip(one, other, strict=True))
