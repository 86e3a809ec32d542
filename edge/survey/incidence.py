"""The share of a field's cells that are diseased, from its representative stops alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import betaincinv

from edge.records import Sampling
from edge.survey.belief import NEIGHBOURHOOD_M, BeliefMap
from edge.survey.cells import RIM_M, Cells, Flags
from edge.survey.evidence import FALSE_ALARM_RATE, HIT_RATE, PRIOR

_TAILS = (0.05, 0.95)
_LEAST_STOPS = 3
_BLOCK_CELLS = 3
_ASSUMED_STOPS = 1.5


@dataclass(frozen=True)
class Incidence:
    estimate: float
    low: float
    high: float
    """With `low`, a 90% interval."""
    stops: int
    """The representative ones."""


def incidence(belief: BeliefMap, disease: str | None = None) -> Incidence | None:
    """None with too few representative stops, unless most of the field was seen."""
    seen, assessed, found = belief.seen(disease), belief.assessed(disease), belief.found(disease)
    samples = {
        cell: sampling
        for cell, sampling in belief.samples.items()
        if sampling.representative and assessed[cell]
    }
    if not samples or (len(samples) < _LEAST_STOPS and seen.mean() < 0.5):
        return None

    strata = [
        (ground_share, *_sampled(belief.cells, ground, stops, found))
        for ground_share, ground, stops in _strata(belief.cells, samples)
    ]
    weights, shares, counts = np.array(strata).T
    weights /= weights.sum()
    # Ground with hardly a stop is taken to be ordinary, and no worse than the stops elsewhere.
    ordinary = min(PRIOR, found[list(samples)].mean())
    share = weights @ ((counts * shares + _ASSUMED_STOPS * ordinary) / (counts + _ASSUMED_STOPS))

    # Jeffreys' interval, for as many equal stops as these are worth.
    count = 1 / (weights**2 / np.maximum(counts, 0.5)).sum()
    low, high = betaincinv(count * share + 0.5, count * (1 - share) + 0.5, _TAILS)
    # No figure may contradict the cells that were seen.
    bounds = found.mean(), 1 - (seen & ~found).mean()
    low, share, high = np.clip([min(low, share), share, max(high, share)], *bounds)
    # The classifier may be perfect, or as bad as the belief map assumes.
    least, most = (np.array([low, high]) - FALSE_ALARM_RATE) / (HIT_RATE - FALSE_ALARM_RATE)
    low, high = np.clip([min(low, least), max(high, most)], 0, 1)
    return Incidence(float(share), float(low), float(high), len(samples))


def _strata(cells: Cells, samples: dict[int, Sampling]) -> Iterator[tuple[float, Flags, list[int]]]:
    """Policies favour suspect ground and the rim, so each is weighed apart from the rest."""
    whole, rim = np.ones(len(cells), bool), cells.inset_m < RIM_M
    suspects = [cell for cell, sampling in samples.items() if sampling.suspect]
    others = [cell for cell, sampling in samples.items() if not sampling.suspect]
    suspect_share = float(np.mean([samples[cell].ground_share for cell in suspects] or 0))
    yield suspect_share, whole, suspects
    for ground in (rim, ~rim) if rim[others].sum() > rim.mean() * len(others) else (whole,):
        yield (1 - suspect_share) * ground.mean(), ground, [cell for cell in others if ground[cell]]


def _sampled(cells: Cells, ground: Flags, stops: list[int], found: Flags) -> tuple[float, float]:
    """The diseased share of some ground, and how many equal stops it rests on."""
    if not stops:
        return 0.0, 0.0
    apart_m, nearest = KDTree(cells.centres[stops]).query(cells.centres[ground])
    # A flight lingers at a find, which then borders unscouted ground. It must not speak for that.
    weights = np.bincount(nearest, apart_m <= NEIGHBOURHOOD_M)
    # A block of stops counts as one, and stops that leave much ground far away are worth fewer.
    rows, columns = cells.rows[stops] // _BLOCK_CELLS, cells.columns[stops] // _BLOCK_CELLS
    blocks = rows * cells.shape[1] + columns
    parts = np.bincount(blocks, weights / weights.sum() + np.bincount(nearest) / len(nearest)) / 2
    return float(weights @ found[stops] / weights.sum()), 1 / float(parts @ parts)
