"""The weather that a fusion network may read beside the picture."""

from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

# A growing season's rough middle and spread, which bring each reading near 0 +- 1.
_MIDDLES, _SPREADS = (22, 70, 20), (6, 15, 25)
_MOST_SPREADS = 3


@dataclass(frozen=True)
class Sensors:
    """Over the week before the picture, since lesions show days after infection."""

    temperature_c: float | None = None
    """Mean."""
    humidity_pct: float | None = None
    """Mean relative humidity."""
    rain_mm: float | None = None
    """Total."""

    def encoded(self) -> NDArray[np.float32]:
        """The scaled and clipped readings, then a 1 for each that is known."""
        scaled = (np.array(astuple(self), float) - _MIDDLES) / _SPREADS
        known = np.isfinite(scaled)
        readings = np.where(known, scaled, 0).clip(-_MOST_SPREADS, _MOST_SPREADS)
        return np.concatenate([readings, known]).astype(np.float32)


NO_SENSORS = Sensors()
