"""Scouting as a gymnasium environment. An action is one of the daemon's candidate stops."""

from __future__ import annotations

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from edge.scout.policy.candidates import CANDIDATES, Candidates, propose
from edge.scout.policy.features import INPUT_SHAPES, Inputs, describe
from edge.scout.policy.situation import Reach
from export.scout.flight import Flight
from export.scout.scenarios import CLUSTERED, random_scenario
from export.scout.site import Site

FOCUS_WEIGHTS = (0.6, 1.6)
_SAME_SITE_SHARE = 0.85  # Laying a site out takes as long as twenty stops.
_NEXT_BATTERY_SHARE = 0.1
# The policy is never told which kind of field it is over.
_COVERAGE_WORTH = 0.1
_CLEAN_COVERAGE_WORTH = 1.5
_UNCLUSTERED_CELL_WORTH = 2.0


class ScoutEnv(gymnasium.Env[Inputs, np.int64]):
    """An episode is one battery, so its return is what was found for that energy.

    `info["truth"]` holds, for each candidate, the chance that its photo shows disease, its reward
    as a diseased cell, and its reward as a new focus before the episode's focus weight.
    """

    flight: Flight
    reach: Reach
    candidates: Candidates
    _inputs: Inputs
    _worths: np.typing.NDArray[np.float32]
    _coverage: float

    def __init__(self) -> None:
        self.action_space = spaces.Discrete(CANDIDATES)
        self.observation_space = spaces.Dict(  # type: ignore[assignment]
            {name: spaces.Box(-20, 20, shape) for name, shape in INPUT_SHAPES.items()}
        )
        self._site: Site | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Inputs, dict[str, Any]]:
        super().reset(seed=seed)
        random = self.np_random
        if seed is not None:
            self._site = None
        self._focus_weight = random.uniform(*FOCUS_WEIGHTS)
        while True:
            if self._site and random.random() < _NEXT_BATTERY_SHARE:
                self.flight.take_off()
            else:
                scenario = random_scenario(random)
                if self._site is None or random.random() > _SAME_SITE_SHARE:
                    self._site = Site.random(random, scenario)
                self.flight = Flight(scenario, random, self._site)
                self._set_worths()
            if self._look():
                return self._inputs, {"truth": self._truth()}

    def step(self, action: np.int64) -> tuple[Inputs, float, bool, bool, dict[str, Any]]:
        flight, cell = self.flight, int(self.candidates.cells[action])
        reward, coverage, shown = 0.0, 0.0, False
        if flight.visit(cell):
            _, as_cell, as_focus = self._worths[:, cell].tolist()
            before, self._coverage = self._coverage, self._covered()
            coverage = self._coverage - before
            reward = as_cell + self._focus_weight * as_focus + coverage
            shown = flight.verdicts[cell] == "diseased"
            if as_focus:
                self._worths[2, flight.focus == flight.focus[cell]] = 0
        over = not self._look()
        info = {"truth": self._truth(), "shown": shown, "coverage": coverage}
        return self._inputs, reward, over, False, info

    def _set_worths(self) -> None:
        """The score's slope: over 40 ha a good flight earns about 1 for cells and 1 for foci."""
        flight, count = self.flight, len(self.flight.diseased)
        foci = len(np.unique(flight.focus[flight.focus > 0]))
        # In proportion to the field's area, so that a find is worth about the same in any. The
        # floors keep a nearly clean field from outweighing all others.
        cell_worth = count / 300 / max(int(flight.diseased.sum()), count / 16)
        if flight.scenario.epidemic not in CLUSTERED:
            cell_worth *= _UNCLUSTERED_CELL_WORTH
        focus_worth = count / 550 / max(foci, count / 500)
        self._worths = np.array(
            [flight.show_chance, cell_worth * flight.diseased, focus_worth * (flight.focus > 0)],
            np.float32,
        )
        self._coverage_worth = _COVERAGE_WORTH if flight.diseased.any() else _CLEAN_COVERAGE_WORTH
        self._coverage = self._covered()

    def _covered(self) -> float:
        cells = self.flight.belief.cells
        radius_m = 0.62 * cells.cell_m * math.sqrt(len(cells) / 50)  # Fifty stops cover it all.
        covered = np.count_nonzero(self.flight.belief.gap_m <= radius_m)
        return self._coverage_worth * covered / max(len(cells), 1000)

    def _look(self) -> bool:
        """Whether any stop is left to make."""
        belief, situation = self.flight.belief, self.flight.situation
        self.reach = Reach.of(belief, situation)
        if not self.reach.feasible.any():
            return False
        self.candidates = propose(belief, situation, self.reach)
        self._inputs = describe(belief, situation, self.reach, self.candidates, self._focus_weight)
        return True

    def _truth(self) -> np.typing.NDArray[np.float32]:
        return self._worths[:, self.candidates.cells]
