"""Stops spread evenly over the field, as densely as the battery allows, on a short tour."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial.distance import cdist

from edge.scout.policy.situation import Policy, Reach, Situation
from edge.survey.belief import BeliefMap
from edge.survey.cells import Floats, Indices

_COARSER = 1.04
_COVERED = 0.65  # A lattice point this many spacings from an earlier stop needs no visit.
_MOST_STOPS = 150  # More than a battery buys. It bounds the time that planning takes.


class GridPolicy(Policy):
    """Plans afresh at each stop: the finest lattice whose unvisited part still fits."""

    name = "grid"

    def _pick(self, belief: BeliefMap, situation: Situation, reach: Reach) -> int:
        spacing_m = belief.cells.cell_m
        while len(stops := _lattice(belief, reach, spacing_m)):
            hop_s = situation.stop_s + 0.8 * spacing_m / situation.speed_m_s
            if len(stops) <= min(_MOST_STOPS, situation.usable_s / hop_s):
                points = np.vstack([situation.position, belief.centres[stops], situation.home])
                order, length_m = _short_tour(points)
                tour_s = length_m / situation.speed_m_s + len(stops) * situation.stop_s
                if tour_s <= situation.usable_s:
                    return int(stops[order[1] - 1])
            spacing_m *= _COARSER
        gap_m = np.minimum(belief.gap_m, spacing_m)
        return int(np.argmax(np.where(reach.feasible, gap_m / reach.visit_s, -1)))


def _lattice(belief: BeliefMap, reach: Reach, spacing_m: float) -> Indices:
    """The cells under a lattice's points that are still worth a visit."""
    cells = belief.cells
    if spacing_m > 2 * cells.cell_m * max(cells.shape):
        return np.empty(0, np.intp)
    wanted = reach.feasible & (belief.gap_m > _COVERED * spacing_m)
    for size, places in zip(cells.shape, (cells.rows, cells.columns), strict=True):
        lines = min(size, math.ceil(size * cells.cell_m / spacing_m - 0.5) or 1)
        on_line = np.zeros(size, bool)
        on_line[((np.arange(lines) + 0.5) * size / lines).astype(int)] = True
        wanted &= on_line[places]
    return np.flatnonzero(wanted)


def _short_tour(points: Floats) -> tuple[Indices, float]:
    """From the first point to the last through all: nearest neighbour, then 2-opt."""
    distance_m = cdist(points, points)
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
            return order, float(legs.sum())
        order[first + 1 : last + 1] = order[last:first:-1].copy()
