"""Vegetation indices, by their published definitions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
INDICES = "ndvi", "evi", "gci", "msi", "ndwi", "sipi", "ndre"


def indices(reflectance: Mapping[str, Floats]) -> dict[str, Floats]:
    """Those that the bands allow. NaN where a band is missing or a ratio has no meaning."""
    unknown = np.full(len(next(iter(reflectance.values()))), np.nan)
    # Atmospheric correction leaves some very dark pixels below zero.
    band = defaultdict(lambda: unknown, {k: np.maximum(v, 0) for k, v in reflectance.items()})
    blue, green, red, nir = band["blue"], band["green"], band["red"], band["nir"]
    # Gao's index uses 1240 nm. Sentinel-2 lacks it, and 1610 nm is the usual stand-in.
    water = band["swir_1240" if "swir_1240" in reflectance else "swir_1610"]
    ratios = {
        "ndvi": (nir - red, nir + red),
        "evi": (2.5 * (nir - red), nir + 6 * red - 7.5 * blue + 1),
        "gci": (nir - green, green),
        "msi": (band["swir_1610"], nir),
        "ndwi": (nir - water, nir + water),
        "sipi": (nir - blue, nir - red),
        "ndre": (nir - band["red_edge"], nir + band["red_edge"]),
    }
    values = {
        name: np.divide(top, bottom, out=unknown.copy(), where=bottom > 1e-4)
        for name, (top, bottom) in ratios.items()
    }
    return {name: each for name, each in values.items() if np.isfinite(each).any()}
