"""Whether more flying would add much to a visit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from edge.survey.belief import BeliefMap

_SCOUTED_M = 50.0
_MOST_UNSCOUTED_SHARE = 0.1
_LIKELY = 0.5
_MOST_LIKELY_PER_FIND = 0.1


@dataclass(frozen=True)
class Prospects:
    adds_little: bool
    unscouted_share: float
    """Of the field: far enough from every judged frame to hide a focus."""
    likely_cells: int
    """Not yet photographed, and more likely diseased than not."""


def prospects(belief: BeliefMap) -> Prospects:
    cells, seen = belief.cells, belief.seen()
    apart_m = cells.sample(ndimage.distance_transform_edt(cells.raster(seen) == 0, cells.cell_m))
    unscouted = float(np.mean(apart_m > _SCOUTED_M)) if seen.any() else 1.0
    likely = int(np.count_nonzero((belief.probability() > _LIKELY) & ~belief.visited))
    traced = likely <= _MOST_LIKELY_PER_FIND * int(belief.found().sum())
    return Prospects(unscouted <= _MOST_UNSCOUTED_SHARE and traced, unscouted, likely)
