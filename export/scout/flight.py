"""Flights over a field whose disease is known, on the daemon's own belief map and guard."""

from __future__ import annotations

import cmath
import math
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from edge.geo.local import XY
from edge.records import Diagnosis, Sampling
from edge.scout.aircraft import Aircraft, Setup
from edge.scout.airspace import Spot
from edge.scout.energy import TURN_S, Energy
from edge.scout.guard import Guard
from edge.scout.planner import nearer_home, stop_height_m
from edge.scout.policy import Policy, Situation
from edge.scout.revisit import balanced
from edge.scout.routes import length_m
from edge.survey.belief import BeliefMap
from edge.survey.cells import Indices
from export.scout.priors import flags, random_prior
from export.scout.scenarios import Scenario, label_foci, random_epidemic
from export.scout.site import Site

_SPARE_AIRSPEED_M_S = 3.0
"""The aircraft holds its ground speed in headwinds up to this."""


class Flight:
    def __init__(
        self,
        scenario: Scenario,
        random: Generator,
        site: Site | None = None,
        diseased: Indices | None = None,
    ) -> None:
        self.scenario = scenario
        self.site = site or Site.random(random, scenario)
        cells = self.site.cells
        wind_rad = random.uniform(0, math.tau)
        wind_m_s = random.uniform(0, min(scenario.most_wind_m_s, scenario.speed_m_s))
        self._wind = cmath.rect(wind_m_s, wind_rad)
        if diseased is None:
            diseased = random_epidemic(random, cells, scenario, wind_rad)
        self.diseased = flags(cells, diseased)
        self.focus = label_foci(cells, self.diseased)
        # Drawn beforehand, so that every policy gets the same photo of the same cell.
        chance = np.where(self.diseased, scenario.hit_rate, scenario.false_alarm_rate)
        self.show_chance = chance * (1 - scenario.cannot_tell_rate)
        verdicts = np.where(random.random(len(cells)) < chance, "diseased", "clear")
        spoilt = random.random(len(cells)) < scenario.cannot_tell_rate
        self.verdicts = np.where(spoilt, "cannot_tell", verdicts).tolist()
        self.belief = BeliefMap(cells, random_prior(random, cells, scenario, diseased))
        self.stops: list[int] = []
        self.path: list[XY] = []
        self.take_off()

    def take_off(self) -> None:
        """With a fresh battery."""
        airspace, scenario = self.site.airspace, self.scenario
        settings = airspace.settings.model_copy(update={"speed_m_s": scenario.speed_m_s})
        self._energy = Energy(settings, Setup())
        self._guard = Guard(airspace, self.site.router, self._energy, Aircraft(0.0))
        self._stop_amsl_m = airspace.floor_amsl_m([airspace.home.xy], transit=False)
        self._stop_amsl_m += stop_height_m(settings) - settings.stop_floor_m
        self._last_climb_s = self._guard.homeward_s(Spot(*airspace.home.xy, self._stop_amsl_m))
        self._allowed = self.site.reachable & ~self.belief.visited
        self._stops_left = scenario.most_stops
        self.left_s = scenario.usable_s
        self.path.append(airspace.home.xy)

    @property
    def situation(self) -> Situation:
        return Situation(
            position=self.path[-1],
            home=self.site.airspace.home.xy,
            usable_s=self.left_s - self._last_climb_s,
            speed_m_s=self._energy.speed_m_s,
            stop_s=self.scenario.stop_s,
            allowed=self._allowed,
            stops_left=self._stops_left,
        )

    def visit(self, cell: int, sampling: Sampling | None = None) -> bool:
        """Fly to a cell and photograph it, unless the guard would not."""
        x_m, y_m = self.belief.centres[cell].tolist()
        route = self.site.router.route(self.path[-1], (x_m, y_m))
        if route is None or not self._affordable(route):
            home = self.site.airspace.home.xy
            self._allowed = self._allowed & nearer_home(self.belief.cells, home, cell)
            return False
        self.left_s -= self._fly(route) + self.scenario.stop_s
        self.belief.observe_cell(cell, Diagnosis(self.verdicts[cell]), sampling)
        self.stops.append(cell)
        self._stops_left -= 1
        self._allowed = self._allowed.copy()
        self._allowed[cell] = False
        return True

    def fly(self, policy: Policy) -> Flight:
        """One battery, from launch to launch."""
        while (cell := policy.choose(self.belief, self.situation)) is not None:
            cell = balanced(self.belief, self._allowed, cell)
            self.visit(cell, policy.sampling(self.belief, cell))
        self.come_home()
        return self

    def come_home(self) -> None:
        route = self.site.router.route(self.path[-1], self.site.airspace.home.xy)
        self.left_s -= self._fly(route or [])

    @property
    def cells_visited(self) -> int:
        """Diseased cells, whatever their photos showed."""
        return int(self.diseased[self.stops].sum())

    @property
    def foci_touched(self) -> int:
        return len(set(self.focus[self.stops].tolist()) - {0})

    def _affordable(self, route: list[XY]) -> bool:
        speed_m_s, stop = self._energy.speed_m_s, route[-1]
        left_s = self.left_s - length_m(route) / speed_m_s - self.scenario.stop_s
        # Asking the guard is slow, and needless while there is time to fly home three times.
        if left_s > 3 * math.dist(stop, self.site.airspace.home.xy) / speed_m_s + 60:
            return True
        return left_s >= self._guard.homeward_s(Spot(*stop, self._stop_amsl_m))

    def _fly(self, route: list[XY]) -> float:
        cruise_m_s, total_s = self.scenario.speed_m_s, 0.0
        for start, end in pairwise(route):
            leg = complex(*end) - complex(*start)
            wind = self._wind * cmath.exp(-1j * cmath.phase(leg))
            most_m_s = wind.real + math.sqrt((cruise_m_s + _SPARE_AIRSPEED_M_S) ** 2 - wind.imag**2)
            leg_s = abs(leg) / min(cruise_m_s, most_m_s)
            self._energy.note_progress(abs(leg), leg_s + TURN_S)
            total_s += leg_s
        self.path += route[1:]
        return total_s
