"""What the DQN sees of each candidate stop, and of the flight.

Training calls this same code. Changing it means training again.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from edge.scout.policy.candidates import CANDIDATES, SECTORS, Candidates, sector_of
from edge.scout.policy.situation import Reach, Situation
from edge.survey.belief import BeliefMap
from edge.survey.cells import RIM_M, Indices

_PATCH = 5
_WIDE_STEP = 3
_MARGIN = _WIDE_STEP * (_PATCH // 2)
# A channel is a layer of `_patches`, read at every cell or at every third.
_LAYERS = np.array([0, 1, 2, 3, 0, 3, 4, 5])[:, None, None]
_STEPS = np.array([1, 1, 1, 1, _WIDE_STEP, _WIDE_STEP, _WIDE_STEP, _WIDE_STEP])[:, None, None]
INPUT_SHAPES = {
    "patches": (CANDIDATES, len(_LAYERS), _PATCH, _PATCH),
    "stops": (CANDIDATES, 16),
    "flight": (26,),
    "mask": (CANDIDATES,),
}
COST, CHANCE = 0, 1
"""Columns of `stops`: a quarter of the cost, and a third of the probability's logit."""
FOCUS_WEIGHT, BUDGET = 0, 1
"""Entries of `flight`. The second is the root of a hundredth of the budget."""

Inputs = dict[str, NDArray[np.float32]]


def describe(
    belief: BeliefMap,
    situation: Situation,
    reach: Reach,
    candidates: Candidates,
    focus_weight: float,
) -> Inputs:
    """`focus_weight` is what a new focus is worth, against its worth in the score."""
    grid, cells, spacing_m = belief.cells, candidates.cells, candidates.spacing_m
    probability, found, gap_m = belief.probability(), belief.found(), belief.gap_m
    here = complex(*situation.position)
    uncovered = reach.feasible & (gap_m > 0.65 * spacing_m)
    open_ground = grid.points[uncovered]
    middle = open_ground.sum() / len(open_ground) if len(open_ground) else here
    sector = sector_of(candidates.heading)
    ahead = np.bincount(sector, uncovered / reach.cost, SECTORS) * (grid.cell_m / spacing_m) ** 2

    places, finds = grid.points[cells], grid.points[found]
    cost, home_cost, chance = reach.cost[cells], reach.home_cost[cells], probability[cells]
    from_finds_m = np.abs(places[:, None] - finds)
    home_m = math.dist(situation.position, situation.home) * bool(home_cost.any())
    stops = [
        np.minimum(cost / 4, 5),
        np.log(chance / (1 - chance)) / 3,
        np.log(cost),
        2 * chance,
        np.minimum(gap_m[cells] / 80, 2.5),
        np.minimum(gap_m[cells] / spacing_m, 2),
        np.exp(belief.find_gap_m[cells] / -80),
        np.log1p(np.exp(from_finds_m / -60).sum(axis=1)),
        np.exp(grid.inset_m[cells] / -40),
        np.minimum(grid.inset_m[cells] / spacing_m, 2),
        np.log(belief.lift[cells]) / 2,
        np.minimum((cost + home_cost) / reach.budget, 2),
        np.tanh((home_cost - 1.5 * home_m / reach.stride_m) / 2),
        np.tanh((np.abs(places - middle) - abs(here - middle)) / spacing_m),
        np.log1p(ahead[sector[cells]]),
        np.tanh(np.abs(places - middle) / spacing_m / 3),
    ]
    prior = belief.prior
    flight = [
        focus_weight,
        min(math.sqrt(reach.budget / 100), 2),
        min(reach.budget / 20, 1),
        math.log(reach.stride_m / 100),
        math.log(spacing_m / 100),
        min(math.log(len(grid) / 1000) / 2, 1.5),
        len(open_ground) / len(grid),
        math.log1p(len(open_ground) / 100) / 2,
        math.tanh(abs(here - middle) / spacing_m / 3),
        min(home_m / reach.stride_m / reach.budget, 1),
        float(home_cost.any()),
        math.log1p(float(np.maximum(probability - 0.3, 0) @ reach.feasible)) / 2,
        5 * float(probability.sum()) / len(grid),
        0.0 if prior.stress is None else belief.trust,
        float(prior.stress is not None),
        float(bool(prior.earlier)),
        0.0 if prior.weather_risk is None else 2 * prior.weather_risk - 1,
        *_record(belief, found),
    ]
    layers = [
        2 * probability,
        belief.uncertainty(),
        2.0 * found - belief.seen(),
        situation.allowed,
        np.minimum(gap_m / spacing_m, 1.2),
        np.log(belief.lift) / 2,
    ]
    return {
        "patches": _patches(belief, np.array(layers, np.float32), cells, candidates),
        "stops": np.array(stops, np.float32).T,
        "flight": np.array(flight, np.float32),
        "mask": candidates.distinct.astype(np.float32),
    }


def _record(belief: BeliefMap, found: NDArray[np.bool_]) -> list[float]:
    """How the stops so far have fared, which tells what kind of epidemic this is."""
    grid, made = belief.cells, np.fromiter(belief.samples, np.intp)
    first_hit, first_on_rim = found[belief.pioneers], grid.inset_m[belief.pioneers] < RIM_M
    hit, rim, places = found[made], grid.inset_m[made] < RIM_M, grid.points[made]
    beside_find = (np.abs(places[:, None] - places[hit]) < 1.5 * grid.cell_m).sum(axis=1) > hit
    tally = np.count_nonzero
    beside, joined = tally(beside_find), tally(beside_find & hit)
    firsts, first_hits = len(first_hit), tally(first_hit)
    rim_firsts, rim_hits = tally(first_on_rim), tally(first_on_rim & first_hit)
    return [
        min(math.sqrt(tally(hit)) / 4, 3),
        min(math.sqrt(firsts) / 4, 3),
        min(math.sqrt(first_hits) / 1.5, 3),
        min(math.sqrt(beside) / 4, 3),
        3 * ((joined + 1.5) / (beside + 3) - 0.5),
        min(math.sqrt(tally(hit) - joined) / 1.5, 3),
        4 * (rim_hits + 0.5) / (rim_firsts + 4),
        4 * (first_hits - rim_hits + 0.5) / (firsts - rim_firsts + 4),
        2 * (tally(hit & rim) + 0.5) / (tally(hit) + 2),
    ]


def _patches(
    belief: BeliefMap, layers: NDArray[np.float32], cells: Indices, candidates: Candidates
) -> NDArray[np.float32]:
    """Each is turned and mirrored so that the aircraft arrives heading about east."""
    grid = belief.cells
    height, width = grid.shape[0] + 2 * _MARGIN, grid.shape[1] + 2 * _MARGIN
    places = (grid.rows + _MARGIN) * width + grid.columns + _MARGIN
    image = np.zeros((len(layers), height * width), np.float32)
    image[:, places] = layers
    offsets = _LAYERS * (height * width) + _ROWS * width + _COLUMNS
    octant = (candidates.heading[cells] * 8).astype(np.intp) % 8
    return np.asarray(image.take(offsets[octant] + places[cells, None, None, None]))


def _views() -> tuple[Indices, Indices]:
    """The row and column offsets of every channel's pixels, for each octant of heading."""
    left, forward = np.indices((_PATCH, _PATCH)) - _PATCH // 2
    plain = forward + 1j * left
    views = np.array(
        [(plain.conj() if eighth % 2 else plain) * 1j ** ((eighth + 1) // 2) for eighth in range(8)]
    )[:, None]
    return views.imag.round().astype(np.intp) * _STEPS, views.real.round().astype(np.intp) * _STEPS


_ROWS, _COLUMNS = _views()
