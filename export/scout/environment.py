"""Scouting as a gymnasium environment. An action is one of the daemon's candidate stops."""

from __future__ import annotations

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from edge.scout.policy.candidates import (
    CANDIDATES,
    COVERED,
    INPUT_SHAPES,
    Inputs,
    even_spacing_m,
    propose,
)
from edge.scout.policy.situation import Reach
from export.scout.flight import Flight
from export.scout.scenarios import random_scenario

# What covering the whole field is worth. The policy is never told that a field is clean.
_COVERAGE_WORTH = 0.7
_CLEAN_COVERAGE_WORTH = 6.0


class ScoutEnv(gymnasium.Env[Inputs, np.int64]):
    """An episode is one battery, so its return is what was found for that energy."""

    def __init__(self) -> None:
        self.action_space = spaces.Discrete(CANDIDATES)
        self.observation_space = spaces.Dict(  # type: ignore[assignment]
            {name: spaces.Box(-10, 10, shape) for name, shape in INPUT_SHAPES.items()}
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Inputs, dict[str, Any]]:
        super().reset(seed=seed)
        while True:
            self.flight = Flight(random_scenario(self.np_random), self.np_random)
            belief, situation = self.flight.belief, self.flight.situation
            reach = Reach.of(belief, situation)
            if reach.feasible.any():
                break
        self._covered_m = COVERED * even_spacing_m(belief, situation, reach)
        self._worth = 0.0
        self.candidates = propose(belief, situation, reach)
        return self.candidates.inputs, {}

    def step(self, action: np.int64) -> tuple[Inputs, float, bool, bool, dict[str, Any]]:
        flight = self.flight
        spent_s = flight.visit(int(self.candidates.cells[action]))
        # The root of cells times foci pays for both, most for whichever lags. The half keeps
        # scattered disease, which has no foci, worth finding.
        worth = math.sqrt(flight.cells_visited * (flight.foci_touched + 0.5))
        coverage = float(np.mean(flight.belief.gap_m <= self._covered_m))
        worth += coverage * (_COVERAGE_WORTH if flight.diseased.any() else _CLEAN_COVERAGE_WORTH)
        reward, self._worth = worth - self._worth, worth

        reach = Reach.of(flight.belief, flight.situation)
        over = not reach.feasible.any()
        if not over:
            self.candidates = propose(flight.belief, flight.situation, reach)
        return self.candidates.inputs, reward, over, False, {"spent_s": spent_s}
