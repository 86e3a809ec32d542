"""Makes a revisit repeat earlier stops and add new ones, whichever policy flies it."""

import numpy as np

from edge.survey.belief import BeliefMap
from edge.survey.cells import Flags

_SHIFT_M = 45.0
_LEAST_REPEATS, _MOST_REPEATS = 1 / 3, 2 / 3


def balanced(belief: BeliefMap, allowed: Flags, cell: int) -> int:
    """The policy's cell, or one near it of the kind that the visit is short of."""
    earlier = belief.remembered
    if not earlier.any():
        return cell
    repeats = np.count_nonzero(earlier & belief.visited)
    stops = len(belief.samples) + 1
    if earlier[cell] and repeats + 1 > max(_MOST_REPEATS * stops, 1):
        wanted = ~earlier
    # A stop that follows up a find is left where it is.
    elif belief.sampling_at(cell).representative and repeats < _LEAST_REPEATS * stops:
        wanted = earlier
    else:
        return cell
    apart_m = np.where(wanted & allowed, belief.cells.distances_m(belief.centres[cell]), np.inf)
    return int(apart_m.argmin()) if apart_m.min() <= _SHIFT_M else cell
