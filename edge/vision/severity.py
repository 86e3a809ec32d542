"""Severity: the share of the leaf area in view that is lesion."""

import numpy as np
from numpy.typing import NDArray

BACKGROUND, LEAF, LESION = range(3)
"""The segmenter's classes, in the order of its logits."""

_LEAST_LEAF_SHARE = 0.05


def severity(mask: NDArray[np.intp]) -> float | None:
    """None where there is too little leaf to take a share of."""
    leaf_px = np.count_nonzero(mask != BACKGROUND)
    if leaf_px < _LEAST_LEAF_SHARE * mask.size:
        return None
    return float(np.count_nonzero(mask == LESION) / leaf_px)
