"""The quality gate: is a frame sharp and well enough exposed to be judged?"""

import numpy as np
from numpy.typing import NDArray

BLURRED = "blurred"
TOO_DARK = "underexposed"
TOO_BRIGHT = "overexposed or glare"
FAULTS = frozenset({BLURRED, TOO_DARK, TOO_BRIGHT})


def frame_fault(rgb: NDArray[np.uint8], scale: float = 1.0) -> str | None:
    level = rgb[::8, ::8].max(axis=2)
    if np.percentile(level, 95) < 40:
        return TOO_DARK
    return None
