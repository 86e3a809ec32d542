"""What a policy is told, and what every policy has in common."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from edge.geo.local import XY
from edge.records import Sampling
from edge.scout.energy import HOMEWARD_FACTOR
from edge.survey.belief import BeliefMap
from edge.survey.cells import Flags, Floats

_EASY_STRIDE_M = 300.0
_USUAL_HOP_M = 50.0


@dataclass(frozen=True)
class Situation:
    position: XY
    home: XY
    usable_s: float
    """Flying time left before the reserve. The flight home comes out of it."""
    speed_m_s: float
    stop_s: float
    """Descent, photo and climb at each stop."""
    allowed: Flags
    """Per cell: not yet visited, and permitted by the guard."""
    stops_left: float = math.inf


@dataclass(frozen=True)
class Reach:
    """What each cell would cost, flying straight. The unit is the time that one stop takes."""

    feasible: Flags
    """Allowed, with time to get there, stop and get home."""
    cost: Floats
    """Getting there and stopping."""
    home_cost: Floats
    budget: float
    stride_m: float
    """The distance that costs as much as a stop."""

    @classmethod
    def of(cls, belief: BeliefMap, situation: Situation) -> Reach:
        cells, left = belief.cells, situation.stops_left
        leg_m, home_m = cells.distances_m(situation.position), cells.distances_m(situation.home)
        stride_m = situation.speed_m_s * situation.stop_s
        budget = situation.usable_s / situation.stop_s
        cost, home_cost = 1 + leg_m / stride_m, home_m * (HOMEWARD_FACTOR / stride_m)
        feasible = situation.allowed & (cost + home_cost <= (budget if left >= 1 else 0))

        even_tour_m = cells.cell_m * math.sqrt(len(cells) * max(left, 0))
        home_from_here_m = math.dist(situation.position, situation.home)
        if left + (even_tour_m + home_from_here_m) / stride_m < budget:
            # The stops will run out before the battery, so distance matters much less.
            stride_m = max(stride_m, _EASY_STRIDE_M)
            budget = left * (1 + _USUAL_HOP_M / stride_m)
            cost, home_cost = 1 + leg_m / stride_m, np.zeros(len(cells))
        return cls(feasible, cost, home_cost, budget, stride_m)

    def best(self, gain: Floats) -> int:
        """The feasible cell with the most gain for its cost."""
        return int(np.argmax(np.where(self.feasible, gain / self.cost, -1)))


class Policy(ABC):
    """Serves one flight. The same calls always give the same answers, so a log replays."""

    name: str
    adaptive = True
    """Finds and priors sway its choices."""

    def choose(self, belief: BeliefMap, situation: Situation) -> int | None:
        """The index of the next cell, or None when it is time to go home."""
        reach = Reach.of(belief, situation)
        return self._pick(belief, situation, reach) if reach.feasible.any() else None

    def sampling(self, belief: BeliefMap, cell: int) -> Sampling:
        """What a stop that it chose may stand for."""
        return belief.sampling_at(cell) if self.adaptive else Sampling(representative=True)

    @abstractmethod
    def _pick(self, belief: BeliefMap, situation: Situation, reach: Reach) -> int:
        """One of the feasible cells, of which there is at least one."""
