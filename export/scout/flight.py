"""One battery over one synthetic field, on the daemon's own belief map."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from edge.records import Diagnosis
from edge.scout.policy import Policy, Situation
from edge.survey.belief import BeliefMap
from export.scout import scenarios


class Flight:
    def __init__(self, scenario: scenarios.Scenario, random: Generator) -> None:
        self.scenario = scenario
        boundary = scenarios.random_boundary(random, scenario.area_ha)
        home = scenarios.random_edge_point(random, boundary)
        self.belief = BeliefMap(boundary)
        cells = self.belief.cells
        self.diseased = scenarios.random_epidemic(random, cells, scenario)
        self.focus = scenarios.label_foci(cells, self.diseased)
        self.stops: list[int] = []
        self.situation = Situation(
            position=home,
            home=home,
            usable_s=scenario.usable_s,
            speed_m_s=scenario.speed_m_s,
            stop_s=scenario.stop_s,
            allowed=np.ones(len(cells), bool),
        )
        # Drawn beforehand, so that every policy gets the same photo of the same cell.
        chance = np.where(self.diseased, scenario.hit_rate, scenario.false_alarm_rate)
        self._looks_diseased = random.random(len(cells)) < chance
        self._spoilt = random.random(len(cells)) < scenario.cannot_tell_rate

    def visit(self, cell: int) -> float:
        """Fly to a cell and photograph it. Returns the seconds that this took."""
        before = self.situation
        x_m, y_m = self.belief.centres[cell]
        spent_s = math.dist(before.position, (x_m, y_m)) / before.speed_m_s + before.stop_s
        diagnosis = Diagnosis("diseased" if self._looks_diseased[cell] else "clear")
        self.belief.observe(
            (x_m, y_m), Diagnosis("cannot_tell") if self._spoilt[cell] else diagnosis
        )
        self.stops.append(cell)
        self.situation = replace(
            before,
            position=(x_m, y_m),
            usable_s=before.usable_s - spent_s,
            allowed=~self.belief.visited,
        )
        return spent_s

    def fly(self, policy: Policy) -> Flight:
        while (cell := policy.choose(self.belief, self.situation)) is not None:
            self.visit(cell)
        return self

    @property
    def cells_visited(self) -> int:
        """Diseased cells, whatever their photos showed."""
        return int(self.diseased[self.stops].sum())

    @property
    def foci_touched(self) -> int:
        return len(set(self.focus[self.stops].tolist()) - {0})
