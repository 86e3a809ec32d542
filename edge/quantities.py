"""What a weather station measures, with each quantity's units and possible range."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Name = Literal[
    "temperature", "humidity", "rain", "rain_total", "wind", "leaf_wetness", "soil_ph", "light"
]
Values = TypeVar("Values", float, NDArray[np.float64])


class Quantity(NamedTuple):
    column: str
    least: float
    most: float
    units: dict[str, tuple[float, float]]
    """Factor and offset into the column's own unit, which comes first."""

    def convert(self, values: Values, unit: str | None) -> Values:
        factor, offset = self.units[unit or next(iter(self.units))]
        return values * factor + offset


_DEPTHS = {"mm": (1.0, 0.0), "in": (25.4, 0.0), "cm": (10.0, 0.0)}
_SPEEDS = {"m/s": (1, 0.0), "km/h": (1 / 3.6, 0.0), "mph": (0.44704, 0.0), "kn": (0.51444, 0.0)}
QUANTITIES: dict[str, Quantity] = {
    "temperature": Quantity(
        "temperature_c", -70, 60, {"C": (1, 0), "F": (5 / 9, -160 / 9), "K": (1, -273.15)}
    ),
    # Capacitive sensors read a little over 100% in fog.
    "humidity": Quantity("humidity_pct", 1, 105, {"%": (1, 0), "0-1": (100, 0)}),
    "rain": Quantity("rain_mm", 0, 300, _DEPTHS),
    "rain_total": Quantity("rain_mm", 0, 1e6, _DEPTHS),
    "wind": Quantity("wind_m_s", 0, 75, _SPEEDS),
    "leaf_wetness": Quantity(
        "leaf_wetness", 0, 1, {"%": (0.01, 0), "0-1": (1, 0), "0-15": (1 / 15, 0)}
    ),
    "soil_ph": Quantity("soil_ph", 2, 12, {"pH": (1, 0)}),
    # Daylight gives about 120 lumens a watt.
    "light": Quantity("light_w_m2", 0, 1600, {"W/m2": (1, 0), "lux": (1 / 120, 0)}),
}
COLUMNS = tuple(dict.fromkeys(quantity.column for quantity in QUANTITIES.values()))


def rain_between(earlier_mm: Values, later_mm: Values) -> NDArray[np.float64]:
    """From a gauge's running total. A fall to under half is a reset, and a smaller one is noise."""
    return np.where(later_mm < earlier_mm / 2, later_mm, np.maximum(later_mm - earlier_mm, 0))
