"""The planners that the DQN has to beat, apart from the grid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edge.scout.policy.situation import Policy, Reach, Situation
from edge.survey.belief import BeliefMap


@dataclass
class GreedyPolicy(Policy):
    """The most expected gain per second: likely disease, plus a bonus for unknown ground."""

    name = "greedy"
    curiosity: float = 0.6

    def _pick(self, belief: BeliefMap, situation: Situation, reach: Reach) -> int:
        gain = belief.probability() + self.curiosity * belief.uncertainty()
        return int(np.argmax(np.where(reach.feasible, gain / reach.visit_s, -1)))


@dataclass
class RandomPolicy(Policy):
    """Any feasible cell, with equal chance."""

    name = "random"
    seed: int

    def _pick(self, belief: BeliefMap, situation: Situation, reach: Reach) -> int:
        cells = np.flatnonzero(reach.feasible)
        random = np.random.default_rng([self.seed, len(cells), int(belief.visited.sum())])
        return int(random.choice(cells))
