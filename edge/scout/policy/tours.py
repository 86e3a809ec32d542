"""Spreads stops evenly over a field, between any already made, and orders them."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial.distance import cdist

from edge.scout.energy import HOMEWARD_FACTOR
from edge.scout.policy.situation import Situation
from edge.survey.belief import BeliefMap
from edge.survey.cells import Flags, Floats, Indices

# These bound the time that planning takes.
_MOST_STOPS = 260
_MOST_CELLS = 1500
_TRIES = 4
_RELAXATIONS = 10


def even_tour(
    belief: BeliefMap,
    situation: Situation,
    feasible: Flags,
    share: float = 1.0,
    ends_at_home: bool = True,
) -> list[int]:
    """The most cells that fit in a share of the time and of the stops left. It may be none."""
    cells = np.flatnonzero(feasible)
    most = int(min(share * situation.stops_left + 0.5, len(cells), _MOST_STOPS))
    time_s = share * situation.usable_s
    # n stops take n * stop_s + sqrt(n) * crossing_s.
    crossing_s = belief.cells.cell_m * math.sqrt(len(cells)) / situation.speed_m_s
    root = math.sqrt(crossing_s**2 + 4 * situation.stop_s * time_s) - crossing_s
    count = min(max(int((root / 2 / situation.stop_s) ** 2), 1), most)
    if len(cells) > _MOST_CELLS:
        cells = np.random.default_rng(0).choice(cells, _MOST_CELLS, replace=False)

    best: list[int] = []
    for _ in range(_TRIES):
        if count <= len(best):
            break
        stops = cells[_spread(belief.centres[cells], belief.gap_m[cells], count)]
        points = np.vstack([situation.position, belief.centres[stops], situation.home])
        tour = stops[_short_order(points, ends_at_home)[1:-1] - 1].tolist()
        needed_s = tour_s(belief, situation, tour, ends_at_home)
        if needed_s <= time_s:
            best = tour
        else:
            most = count - 1
        count = min(int(count * (time_s / needed_s) ** 1.3), most)
    return best


def tour_s(
    belief: BeliefMap, situation: Situation, tour: list[int], ends_at_home: bool = True
) -> float:
    points = np.vstack([situation.position, belief.centres[tour], situation.home])
    legs_m = np.linalg.norm(np.diff(points, axis=0), axis=1)
    length_m = float(legs_m[:-1].sum() + ends_at_home * HOMEWARD_FACTOR * legs_m[-1])
    return length_m / situation.speed_m_s + len(tour) * situation.stop_s


def _spread(points: Floats, gap_m: Floats, count: int) -> Indices:
    """Farthest points first, then each moved to the middle of the ground nearest to it."""
    plane = points @ np.array([1, 1j])
    chosen, left_m = [], np.minimum(gap_m, 1e6 + np.abs(plane - plane.mean()))
    for _ in range(count):
        chosen.append(int(left_m.argmax()))
        left_m = np.minimum(left_m, np.abs(plane - plane[chosen[-1]]))
    middles = points[chosen]
    for _ in range(_RELAXATIONS):
        squared = cdist(points, middles, "sqeuclidean")
        owners = squared.argmin(axis=1)
        new = squared[np.arange(len(points)), owners] < gap_m**2
        sizes = np.bincount(owners, new, count)[:, None]
        totals = np.column_stack([np.bincount(owners, new * axis, count) for axis in points.T])
        middles = np.where(sizes > 0, totals / np.maximum(sizes, 1), middles)
    return np.unique(cdist(middles, points, "sqeuclidean").argmin(axis=1))


def _short_order(points: Floats, to_last: bool) -> Indices:
    """From the first point through all the others: nearest neighbour, then 2-opt."""
    distance_m = cdist(points, points)
    if not to_last:
        distance_m[-1] = distance_m[:, -1] = 0
    path, left = [0], list(range(1, len(points) - 1))
    while left:
        path.append(left.pop(int(distance_m[path[-1], left].argmin())))
    order = np.array([*path, len(points) - 1])
    while True:
        between = distance_m[order][:, order]
        legs = between.diagonal(1)
        saving = np.triu(legs[:, None] + legs - between[:-1, :-1] - between[1:, 1:], 2)
        first, last = divmod(int(saving.argmax()), len(legs))
        if saving[first, last] < 1e-6:
            return order
        order[first + 1 : last + 1] = order[last:first:-1].copy()
