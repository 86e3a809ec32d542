"""Compares policies at equal energy, on the same fields and the same photos."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from edge.scout.policy import Policy
from edge.survey.cells import Floats
from edge.survey.incidence import incidence
from export.scout.flight import Flight
from export.scout.scenarios import CLUSTERED, Scenario

SUITES = {
    "clustered": [Scenario(40, epidemic, 0.1) for epidemic in CLUSTERED],
    **{
        prior: [Scenario(40, epidemic, 0.1, prior) for epidemic in CLUSTERED]
        for prior in ("useful", "misleading", "revisit")
    },
    **{name: [Scenario(40, name, 0.1)] for name in (*CLUSTERED, "patchy", "scattered")},
    "clean": [Scenario(40, "none", 0.0)],
    "small": [Scenario(8, epidemic, 0.1) for epidemic in CLUSTERED],
    "large": [Scenario(160, epidemic, 0.1) for epidemic in CLUSTERED],
    "slow": [
        Scenario(40, epidemic, 0.1, usable_s=900, range_m=500, speed_m_s=5, stop_s=21)
        for epidemic in CLUSTERED
    ],
}
MEASURES = (
    *("cells", "foci", "map_error", "gap_m", "stops"),
    *("incidence_held", "incidence_width", "incidence_bias"),
)
# Separate random streams. Nothing is trained or tuned on TEST.
VALIDATION, TEST = 1_000_001, 1_000_002


@dataclass(frozen=True)
class Estimate:
    """A mean over fields, and its 95% bootstrap interval."""

    mean: float
    low: float
    high: float


def suite_flights(suite: str, fields: int, stream: int = TEST) -> Iterator[Flight]:
    for field in range(fields):
        scenario = SUITES[suite][field % len(SUITES[suite])]
        yield Flight(scenario, np.random.default_rng([stream, field]))


def fly(flight: Flight, policy: Policy) -> Flight:
    """Copies of both, so that each can be used again."""
    shared = (flight.site, flight.site.cells, flight.site.airspace, flight.site.router)
    twin = copy.deepcopy(flight, {id(part): part for part in (*shared, flight.verdicts)})
    return twin.fly(copy.copy(policy))


def compare(flights: Iterable[Flight], policies: Mapping[str, Policy]) -> dict[str, Floats]:
    """For each policy, a row of MEASURES for each flight."""
    rows = [[measure(fly(flight, each)) for each in policies.values()] for flight in flights]
    return dict(zip(policies, np.array(rows).swapaxes(0, 1), strict=True))


def measure(flight: Flight) -> list[float]:
    """A share of nothing is NaN."""
    foci = len(set(flight.focus.tolist()) - {0})
    known = flight.site.assessed
    truth, stated = float(flight.diseased[known].mean()), incidence(flight.belief)
    return [
        flight.cells_visited / (int(flight.diseased.sum()) or np.nan),
        flight.foci_touched / (foci or np.nan),
        float(np.mean((flight.belief.probability() - flight.diseased)[known] ** 2)),
        float(flight.belief.gap_m[known].mean()),
        len(flight.stops),
        stated is not None and stated.low <= truth <= stated.high,
        stated.high - stated.low if stated else np.nan,
        stated.estimate - truth if stated else np.nan,
    ]


def score(rows: Floats) -> float:
    """The geometric mean of `cells` and `foci`."""
    return float(np.sqrt(known_mean(rows[:, 0]) * known_mean(rows[:, 1])))


def summarise(rows: Floats, reference: Floats) -> dict[str, Estimate | None]:
    """Each measure, the score, and the score over a reference policy's on the same fields."""
    estimates = {
        name: _bootstrap(known_mean, column) for name, column in zip(MEASURES, rows.T, strict=True)
    }
    estimates["score"] = _bootstrap(score, rows)
    estimates["score_ratio"] = _bootstrap(
        lambda pairs: score(pairs[:, 0]) / (score(pairs[:, 1]) or np.nan),
        np.stack([rows, reference], axis=1),
    )
    return estimates


def known_mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def _bootstrap(statistic: Callable[[Floats], float], rows: Floats) -> Estimate | None:
    mean = statistic(rows)
    if np.isnan(mean):
        return None
    draws = np.random.default_rng(0).integers(len(rows), size=(1000, len(rows)))
    low, high = np.nanpercentile([statistic(rows[draw]) for draw in draws], [2.5, 97.5])
    return Estimate(mean, float(low), float(high))
