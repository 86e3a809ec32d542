"""The planners that fly an even tour. benchmarks/scouting_baselines.py tunes them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edge.scout.policy.baselines import GreedyPolicy
from edge.scout.policy.situation import Policy, Reach, Situation
from edge.scout.policy.tours import even_tour, tour_s
from edge.survey.belief import BeliefMap

_SPARE_SHARE = 0.25


@dataclass
class GridPolicy(Policy):
    """Stops spread evenly, as many as the battery allows, on a short tour."""

    name = "grid"
    adaptive = False
    _tour: list[int] = field(default_factory=list, init=False)

    def _pick(self, belief: BeliefMap, situation: Situation, reach: Reach) -> int:
        tour = [cell for cell in self._tour if reach.feasible[cell]]
        # The first estimates of speed and consumption are rough, so the tour may cease to fit.
        spare_s = situation.usable_s - tour_s(belief, situation, tour)
        leeway_s = 3 * situation.stop_s
        too_few = spare_s > _SPARE_SHARE * situation.usable_s + leeway_s
        if not tour or spare_s < -leeway_s or (too_few and len(tour) < situation.stops_left):
            tour = even_tour(belief, situation, reach.feasible)
        cell, *self._tour = tour or [reach.best(np.minimum(belief.gap_m, reach.stride_m))]
        return cell


@dataclass
class GridThenGreedyPolicy(Policy):
    """An even tour on a share of the battery, and greedy for the rest."""

    name = "grid_then_greedy"
    share: float = 0.2
    ends_at_home: bool = True
    greedy: GreedyPolicy = field(default_factory=lambda: GreedyPolicy(0.7, 130.0))
    _tour: list[int] | None = field(default=None, init=False)

    def _pick(self, belief: BeliefMap, situation: Situation, reach: Reach) -> int:
        if self._tour is None:
            self._tour = even_tour(belief, situation, reach.feasible, self.share, self.ends_at_home)
        tour = [cell for cell in self._tour if reach.feasible[cell]]
        cell, *self._tour = tour or [reach.best(self.greedy.gain(belief))]
        return cell
