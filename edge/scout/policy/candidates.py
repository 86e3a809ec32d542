"""What the DQN sees: a fixed number of candidate stops, whatever the field's size.

Training calls this same code. Changing it means training again.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from edge.scout.policy.situation import Reach, Situation
from edge.survey.belief import BeliefMap
from edge.survey.cells import Cells, Flags, Floats, Indices

_LIKELY = 6
_SECTORS = 6
CANDIDATES = _LIKELY + 2 * _SECTORS
_PATCH = 5
INPUT_SHAPES = {
    "patches": (CANDIDATES, 4, _PATCH, _PATCH),
    "stops": (CANDIDATES, 14),
    "flight": (9,),
    "mask": (CANDIDATES,),
}
COVERED = 0.7
"""A stop covers the ground within this many spacings."""
_FOCUS_M = 60.0  # About the width of a small focus.

Inputs = dict[str, NDArray[np.float32]]


@dataclass(frozen=True)
class Candidates:
    cells: Indices
    inputs: Inputs
    """The network's inputs, as in INPUT_SHAPES. `mask` is 1 for a candidate worth scoring."""


def propose(belief: BeliefMap, situation: Situation, reach: Reach) -> Candidates:
    """The likeliest cells per second, then the best new ground each way at two spacings."""
    grid, visit_s = belief.cells, reach.visit_s
    probability, uncertainty, found = belief.probability(), belief.uncertainty(), belief.found()
    spacing_m = even_spacing_m(belief, situation, reach)
    uncovered = reach.feasible & (belief.gap_m > COVERED * spacing_m)
    wide = _share_around(grid, uncovered, spacing_m)
    near = _share_around(grid, reach.feasible & (belief.gap_m > COVERED * _FOCUS_M), _FOCUS_M)

    feasible = np.flatnonzero(reach.feasible)
    likely = np.argsort(-(probability / visit_s)[feasible], kind="stable")[:_LIKELY]
    east_m, north_m = (belief.centres[feasible] - situation.position).T
    sector = np.floor(np.arctan2(north_m, east_m) * _SECTORS / math.tau + 0.25) % _SECTORS
    in_sector = sector == np.arange(_SECTORS)[:, None]
    fresh = [(in_sector * (gain / visit_s)[feasible]).argmax(axis=1) for gain in (wide, near)]
    cells = feasible[np.concatenate([np.resize(likely, _LIKELY), *fresh])]
    repeated = np.tril(cells[:, None] == cells, -1).any(axis=1)

    places = belief.centres[cells]
    finds = belief.centres[found]
    to_find_m = np.linalg.norm(places[:, None] - finds, axis=2)
    remaining = belief.centres[uncovered if uncovered.any() else reach.feasible].mean(axis=0)
    here_m = math.dist(situation.position, remaining)
    home_s = math.dist(situation.position, situation.home) / situation.speed_m_s
    stops = [
        np.log(visit_s[cells] / 30),
        np.minimum(visit_s[cells] / 60, 4),
        2 * probability[cells],
        uncertainty[cells],
        np.minimum(belief.gap_m[cells] / 100, 2),
        np.minimum(belief.gap_m[cells] / spacing_m, 2),
        near[cells],
        wide[cells],
        2 * _share_around(grid, uncovered, 3 * spacing_m)[cells],
        np.exp(-to_find_m.min(axis=1, initial=np.inf) / 80),
        np.log1p((to_find_m < 80).sum(axis=1)) / 2,
        (visit_s[cells] + reach.home_s[cells]) / situation.usable_s,
        np.tanh((reach.home_s[cells] - home_s) / 20),
        np.tanh((np.linalg.norm(places - remaining, axis=1) - here_m) / spacing_m),
    ]
    foci = ndimage.label(grid.raster(found), np.ones((3, 3)))[1]
    flight = [
        min(situation.usable_s / 1000, 2),
        min(math.sqrt(situation.usable_s / situation.stop_s) / 8, 2),
        situation.stop_s / 20,
        situation.speed_m_s / 8,
        math.log(spacing_m / 100),
        min(math.log(len(feasible) / 500) / 2, 1.5),
        min(math.sqrt(len(finds)) / 4, 2),
        min(math.sqrt(foci) / 2, 2),
        5 * float(probability[feasible].mean()),
    ]
    inputs = {
        "patches": _patches(grid, [probability, uncertainty, found, reach.feasible], cells),
        "stops": np.stack(stops, axis=1),
        "flight": np.array(flight),
        "mask": ~repeated,
    }
    return Candidates(cells, {name: value.astype(np.float32) for name, value in inputs.items()})


def even_spacing_m(belief: BeliefMap, situation: Situation, reach: Reach) -> float:
    """The closest spacing of stops at which the time left covers what is still uncovered."""
    cell_m = belief.cells.cell_m
    spacings_m = cell_m * 1.08 ** np.arange(45)
    gaps_m = np.sort(belief.gap_m[reach.feasible])
    uncovered = len(gaps_m) - np.searchsorted(gaps_m, COVERED * spacings_m, side="right")
    stops = uncovered * (cell_m / spacings_m) ** 2
    needed_s = stops * (situation.stop_s + spacings_m / situation.speed_m_s)
    # The margin is for the way home, and for ground that gets covered twice.
    too_close = np.count_nonzero(needed_s[:-1] > 0.8 * situation.usable_s)
    return float(spacings_m[too_close])


def _share_around(grid: Cells, flags: Flags, width_m: float) -> Floats:
    """The flagged share of a square around each cell."""
    size = 2 * round(width_m / grid.cell_m / 2 - 0.01) + 1
    return grid.sample(ndimage.uniform_filter(grid.raster(flags), size, mode="constant"))


def _patches(grid: Cells, layers: list[Floats | Flags], cells: Indices) -> NDArray[np.float32]:
    half = _PATCH // 2
    image = np.zeros((len(layers), grid.shape[0] + 2 * half, grid.shape[1] + 2 * half), np.float32)
    image[:, half:-half, half:-half] = [grid.raster(layer) for layer in layers]
    rows = grid.rows[cells, None, None] + np.arange(_PATCH)[:, None]
    columns = grid.columns[cells, None, None] + np.arange(_PATCH)
    return image[:, rows, columns].swapaxes(0, 1)
