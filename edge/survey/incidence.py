"""The share of a field's cells that are diseased, from its representative stops alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import betaincinv

from edge.survey.belief import NEIGHBOURHOOD_M, BeliefMap
from edge.survey.cells import RIM_M, Cells, Floats
from edge.survey.evidence import FALSE_ALARM_RATE, HIT_RATE

_TAIL = 0.05
_LEAST_STOPS = 3
_RIM_APART_M = 200.0
_BLOCK_CELLS = 3


@dataclass(frozen=True)
class Incidence:
    estimate: float
    low: float
    high: float
    """With `low`, a 90% interval."""
    stops: int
    """The representative ones."""


def incidence(belief: BeliefMap, disease: str | None = None) -> Incidence | None:
    """None with too few representative stops, unless they are all that the field has room for."""
    seen, found = belief.seen(disease), belief.found(disease)
    samples = {
        cell: sampling
        for cell, sampling in belief.samples.items()
        if sampling.representative and seen[cell]
    }
    if not samples or (len(samples) < _LEAST_STOPS and seen.mean() < 0.5):
        return None

    # Priors draw stops to suspect ground, so it is weighed apart from the rest.
    weights, areas = np.zeros((2, len(seen)))
    for suspect in {sampling.suspect for sampling in samples.values()}:
        stops = [cell for cell, sampling in samples.items() if sampling.suspect == suspect]
        ground_share = np.mean([samples[cell].ground_share for cell in stops])
        weights[stops], areas[stops] = ground_share * _shares(belief.cells, stops)
    sampled = min(weights.sum(), 1.0)
    share = weights @ found / weights.sum()
    # Neighbouring stops tell much the same, so a block of them counts as one. Stops that leave
    # much of the field far away are worth fewer.
    cells = belief.cells
    blocks = cells.rows // _BLOCK_CELLS * cells.shape[1] + cells.columns // _BLOCK_CELLS
    count = areas.sum() ** 2 / np.square(np.bincount(blocks, areas)).sum()

    # Jeffreys' interval, for as many equal stops as these are worth.
    low, high = betaincinv(
        count * share + 0.5, max(count * (1 - share), 0) + 0.5, [_TAIL, 1 - _TAIL]
    )
    low, high = min(low, share) * sampled, max(high, share) * sampled + 1 - sampled
    # No estimate may contradict the cells that were seen.
    low, share, high = np.clip([low, share, high], found.mean(), 1 - (seen & ~found).mean())
    # The classifier may be perfect, or as bad as the belief map assumes.
    least, most = (np.array([low, high]) - FALSE_ALARM_RATE) / (HIT_RATE - FALSE_ALARM_RATE)
    low, high = np.clip([min(low, least), max(high, most)], 0, 1)
    return Incidence(float(share), float(low), float(high), len(samples))


def _shares(cells: Cells, stops: list[int]) -> Floats:
    """Each stop's weight, and the share of the field that is nearest to it."""
    # Edges have their own epidemics, so the rim is set at a distance from the interior.
    rim = cells.inset_m < RIM_M
    places = np.column_stack([cells.centres, _RIM_APART_M * rim])
    apart_m, nearest = KDTree(places[stops]).query(places)
    areas = np.bincount(nearest) / len(cells)
    # A flight lingers at a find, which then borders unscouted ground. It must not speak for that.
    weights = np.bincount(nearest, apart_m <= NEIGHBOURHOOD_M)
    zones = rim[stops].astype(int)
    weights *= np.bincount(zones, areas)[zones] / np.bincount(zones, weights)[zones]
    return np.array([weights, areas])
