"""Compares policies at equal energy, on the same fields and the same photos."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from edge.scout.policy import Policy
from edge.survey.cells import Floats
from export.scout.flight import Flight
from export.scout.scenarios import CLUSTERED, Scenario

SUITES = {
    "clustered": [Scenario(40, epidemic, 0.1) for epidemic in CLUSTERED],
    "small": [Scenario(8, epidemic, 0.1) for epidemic in CLUSTERED],
    "large": [Scenario(160, epidemic, 0.1) for epidemic in CLUSTERED],
    "scattered": [Scenario(40, "scattered", 0.1)],
    "clean": [Scenario(40, "none", 0.0)],
}
MEASURES = ("cells", "foci", "map_error", "gap_m", "stops")
# Separate random streams. Nothing is trained or tuned on TEST.
VALIDATION, TEST = 1_000_001, 1_000_002


@dataclass(frozen=True)
class Estimate:
    """A mean over fields, and its 95% bootstrap interval."""

    mean: float
    low: float
    high: float


def fly_suite(policy: Policy, suite: str, fields: int, stream: int = TEST) -> Floats:
    """A row of MEASURES for each field. A share of nothing is NaN."""
    rows = []
    for field in range(fields):
        scenario = SUITES[suite][field % len(SUITES[suite])]
        flight = Flight(scenario, np.random.default_rng([stream, field])).fly(policy)
        rows.append(measure(flight))
    return np.array(rows)


def measure(flight: Flight) -> Sequence[float]:
    foci = len(set(flight.focus.tolist()) - {0})
    return (
        flight.cells_visited / (int(flight.diseased.sum()) or np.nan),
        flight.foci_touched / (foci or np.nan),
        float(np.mean((flight.belief.probability() - flight.diseased) ** 2)),
        float(flight.belief.gap_m.mean()),
        len(flight.stops),
    )


def score(rows: Floats) -> float:
    """The geometric mean of `cells` and `foci`."""
    return float(np.sqrt(_mean(rows[:, 0]) * _mean(rows[:, 1])))


def summarise(rows: Floats, reference: Floats) -> dict[str, Estimate | None]:
    """Each measure, the score, and the score over a reference policy's on the same fields."""
    estimates = {
        name: _bootstrap(_mean, column) for name, column in zip(MEASURES, rows.T, strict=True)
    }
    estimates["score"] = _bootstrap(score, rows)
    estimates["score_ratio"] = _bootstrap(
        lambda pairs: score(pairs[:, 0]) / (score(pairs[:, 1]) or np.nan),
        np.stack([rows, reference], axis=1),
    )
    return estimates


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def _bootstrap(statistic: Callable[[Floats], float], rows: Floats) -> Estimate | None:
    mean = statistic(rows)
    if np.isnan(mean):
        return None
    draws = np.random.default_rng(0).integers(len(rows), size=(1000, len(rows)))
    low, high = np.nanpercentile([statistic(rows[draw]) for draw in draws], [2.5, 97.5])
    return Estimate(mean, float(low), float(high))
