"""Quaternions as w, x, y, z. The simulator keeps its own, so that it can check the station's."""

import math

import numpy as np
from numpy.typing import NDArray

from edge.records import Quaternion


def from_euler(roll_rad: float, pitch_rad: float, yaw_rad: float) -> Quaternion:
    """Yaw, then pitch, then roll, as in MAVLink."""
    yaw = (math.cos(yaw_rad / 2), 0.0, 0.0, math.sin(yaw_rad / 2))
    pitch = (math.cos(pitch_rad / 2), 0.0, math.sin(pitch_rad / 2), 0.0)
    roll = (math.cos(roll_rad / 2), math.sin(roll_rad / 2), 0.0, 0.0)
    return multiply(multiply(yaw, pitch), roll)


def multiply(outer: Quaternion, inner: Quaternion) -> Quaternion:
    a, b, c, d = outer
    w, x, y, z = inner
    return (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )


def to_matrix(rotation: Quaternion) -> NDArray[np.float64]:
    w, x, y, z = rotation
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
            [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
        ]
    )


def wrap_rad(angle_rad: float) -> float:
    return math.remainder(angle_rad, math.tau)
