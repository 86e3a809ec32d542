"""What might be known of a synthetic field beforehand, from useful to misleading."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from edge.records import Diagnosis
from edge.survey.cells import Cells, Flags, Indices
from edge.survey.prior import Prior
from export.scout.scenarios import Scenario, random_epidemic, smooth_noise, standardised


def random_prior(random: Generator, cells: Cells, scenario: Scenario, worst: Indices) -> Prior:
    """`worst` is the diseased cells, oldest infection first."""
    if scenario.prior == "none":
        return Prior()
    if scenario.prior == "revisit":
        return _last_visit(random, cells, scenario, worst)
    risk = float(np.clip(5 * len(worst) / len(cells) + random.normal(0, 0.2), 0, 1))
    if scenario.prior == "misleading":
        # Something else stresses the crop, in patches that look just like an epidemic's.
        decoy = replace(scenario, epidemic="focal")
        worst, risk = random_epidemic(random, cells, decoy, 0.0), random.random()
    blurred = ndimage.gaussian_filter(cells.raster(flags(cells, worst)), 1.0)
    strength = scenario.prior_strength
    stress = strength * standardised(cells.sample(blurred).astype(float))
    return Prior(risk, stress + math.sqrt(1 - strength**2) * smooth_noise(random, cells, 1.5))


def flags(cells: Cells, chosen: Indices) -> Flags:
    marked = np.zeros(len(cells), bool)
    marked[chosen] = True
    return marked


def _last_visit(random: Generator, cells: Cells, scenario: Scenario, worst: Indices) -> Prior:
    """Random stops and their follow-ups, when the epidemic was smaller."""
    age_days = random.uniform(4, 21)
    then = flags(cells, worst[: round(len(worst) * 0.5 ** (age_days / 12))])
    chance = np.where(then, scenario.hit_rate, scenario.false_alarm_rate)
    shown = random.random(len(cells)) < chance
    stops = random.permutation(len(cells))[: random.integers(15, 40)]
    hits = cells.points[stops[shown[stops]]]
    beside = np.flatnonzero((np.abs(cells.points[:, None] - hits) < 1.5 * cells.cell_m).any(axis=1))
    return Prior(
        earlier=tuple(
            (cell, Diagnosis("diseased" if shown[cell] else "clear"), age_days)
            for cell in np.union1d(stops, beside).tolist()
        )
    )
