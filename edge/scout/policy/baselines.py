"""The planners that look one stop ahead. benchmarks/scouting_baselines.py tunes them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edge.scout.policy.situation import Policy, Reach, Situation
from edge.survey.belief import BeliefMap
from edge.survey.cells import Floats


@dataclass
class GreedyPolicy(Policy):
    """The most expected gain per second: likely disease, plus a bonus for new ground."""

    name = "greedy"
    curiosity: float = 0.75
    new_ground_m: float = 130.0
    """The bonus is whole this far from every stop."""

    def gain(self, belief: BeliefMap) -> Floats:
        novelty = np.minimum(belief.gap_m / self.new_ground_m, 1) ** 2
        return np.asarray(belief.probability() + self.curiosity * novelty)

    def _pick(self, belief: BeliefMap, situation: Situation, reach: Reach) -> int:
        return reach.best(self.gain(belief))


@dataclass
class RowsPolicy(Policy):
    """Adjacent stops, row by row from the launch point."""

    name = "rows"
    adaptive = False
    lengthwise: bool = True
    """Rows run along the field's longer side."""

    def _pick(self, belief: BeliefMap, situation: Situation, reach: Reach) -> int:
        height, width = belief.cells.shape
        across = int((width >= height) == self.lengthwise)
        row_m = belief.centres[:, across]
        effort_m = belief.cells.distances_m(situation.position)
        effort_m += np.abs(row_m - situation.position[across])
        effort_m += 0.01 * np.abs(row_m - situation.home[across])
        return int(np.argmin(np.where(reach.feasible, effort_m, np.inf)))


@dataclass
class RandomPolicy(Policy):
    """Any feasible cell, with equal chance."""

    name = "random"
    adaptive = False
    seed: int

    def _pick(self, belief: BeliefMap, situation: Situation, reach: Reach) -> int:
        cells = np.flatnonzero(reach.feasible)
        random = np.random.default_rng([self.seed, len(cells), int(belief.visited.sum())])
        return int(random.choice(cells))
