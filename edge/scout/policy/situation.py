"""What a policy is told, and what every policy has in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.geo.local import XY
from edge.survey.belief import BeliefMap
from edge.survey.cells import Flags, Floats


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


@dataclass(frozen=True)
class Reach:
    """What each cell would cost, flying straight."""

    visit_s: Floats
    """Getting there and stopping."""
    home_s: Floats
    feasible: Flags
    """Allowed, with time to get there, stop and get home."""

    @classmethod
    def of(cls, belief: BeliefMap, situation: Situation) -> Reach:
        leg_s = belief.cells.distances_m(situation.position) / situation.speed_m_s
        home_s = belief.cells.distances_m(situation.home) / situation.speed_m_s
        visit_s = leg_s + situation.stop_s
        in_time = visit_s + home_s <= situation.usable_s
        return cls(visit_s, home_s, np.logical_and(situation.allowed, in_time))


class Policy(ABC):
    """Keeps nothing between calls, so a flight's log replays to the same decisions."""

    name: str
    path: Path | None = None
    """The weights, where there are any."""
    content_hash: str | None = None

    def choose(self, belief: BeliefMap, situation: Situation) -> int | None:
        """The index of the next cell, or None when it is time to go home."""
        reach = Reach.of(belief, situation)
        return self._pick(belief, situation, reach) if reach.feasible.any() else None

    @abstractmethod
    def _pick(self, belief: BeliefMap, situation: Situation, reach: Reach) -> int:
        """One of the feasible cells, of which there is at least one."""
