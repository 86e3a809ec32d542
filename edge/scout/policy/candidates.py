"""The stops that the DQN chooses among: a fixed number, whatever the field's size.

Training calls this same code. Changing it means training again.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from edge.scout.policy.situation import Reach, Situation
from edge.survey.belief import BeliefMap
from edge.survey.cells import RIM_M, Flags, Floats, Indices

_LIKELY = 6
SECTORS = 6
CANDIDATES = _LIKELY + 1 + 3 * SECTORS
# For close, wide and rim stops: how far new ground is from any stop, in even spacings and at most.
_SPACINGS = np.array([[0.88], [1.3], [1.15]])
_WIDEST_M = np.array([[95.0], [np.inf], [130.0]])
_SECTOR_COLUMN = np.arange(SECTORS, dtype=np.int8)[:, None]


@dataclass(frozen=True)
class Candidates:
    cells: Indices
    distinct: Flags
    """False for a repeat of an earlier candidate."""
    spacing_m: float
    """Of this visit's stops, if the rest were spread evenly."""
    heading: Floats
    """To every cell of the field, in turns anticlockwise from east, from 0 to 1."""


def propose(belief: BeliefMap, situation: Situation, reach: Reach) -> Candidates:
    """The likeliest cells for their cost, then new ground each way: close, wide and at the rim."""
    grid, probability = belief.cells, belief.probability()
    cheapness = reach.feasible / reach.cost
    spacing_m = _even_spacing_m(belief, reach)

    rate = probability * cheapness
    likely = np.argpartition(rate, -min(_LIKELY, len(rate)))[-_LIKELY:]
    if len(likely) < _LIKELY:
        likely = np.resize(likely, _LIKELY)
    promising = (probability**2 * np.minimum(belief.gap_m, 60) * cheapness).argmax()

    scales_m = np.minimum(spacing_m * _SPACINGS, _WIDEST_M)
    gains = np.minimum(belief.gap_m / scales_m, 1) ** 2 * cheapness
    gains[:2] *= np.minimum(0.5 + grid.inset_m * (1.3 / scales_m[:2]), 1)
    gains[0] *= np.sqrt(belief.lift)
    gains[2] *= (grid.inset_m < RIM_M) * (1 + grid.inset_m / 200)
    offsets = grid.points - complex(*situation.position)
    heading = np.arctan2(-offsets.imag, -offsets.real) / math.tau + 0.5
    in_sector = sector_of(heading) == _SECTOR_COLUMN
    fresh = (gains.astype(np.float32)[:, None] * in_sector).argmax(axis=2)

    cells = np.concatenate([likely, [promising], fresh.ravel()])
    cells = np.where(reach.feasible[cells], cells, rate.argmax())
    distinct = (cells[:, None] == cells).argmax(axis=1) == np.arange(CANDIDATES)
    return Candidates(cells, distinct, spacing_m, heading)


def sector_of(heading: Floats) -> np.typing.NDArray[np.int8]:
    """Turned a little, so that no row or column of cells lies between two sectors."""
    sector = (heading * SECTORS + 0.25).astype(np.int8)
    sector[sector == SECTORS] = 0
    return sector


def _even_spacing_m(belief: BeliefMap, reach: Reach) -> float:
    cell_m = belief.cells.cell_m
    area_m2 = np.count_nonzero(reach.feasible) * cell_m**2
    made = len(belief.pioneers) * area_m2 / cell_m**2 / len(belief.cells)
    spacing_m = 100.0
    for _ in range(2):
        spacing_m = 1.1 * math.sqrt(
            area_m2 / (made + reach.budget / (1 + spacing_m / reach.stride_m))
        )
    return max(spacing_m, 1.4 * cell_m)
