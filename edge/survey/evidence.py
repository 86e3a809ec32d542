"""Turns diseased and clear frames into a probability for every cell.

Nearby cells vote on a cell's prior, and its own frames then update that prior by Bayes' rule.
The order of frames does not matter.
"""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from edge.survey.cells import Cells, Floats

# Assumed chances that a frame is called diseased, in a diseased cell and in a healthy one.
HIT_RATE = 0.85
FALSE_ALARM_RATE = 0.02
PRIOR = 0.1
"""The share of cells taken to be diseased before anything is known."""

_PRIOR_STOPS = 15.0
_FIELD_VOTE = 0.06  # The field's own rate, against 1 for a cell at no distance.
_RANGE_M = 14.0
_REACH_M = 100.0
_LIKELIEST = 0.8  # No prior alone says more.
_EARLIER_VOTE = 0.4
# Lesions stay, but a clear cell can be infected at any time.
_HALF_LIFE_DAYS = {True: 21.0, False: 5.0}


class _Estimate(NamedTuple):
    probability: Floats
    uncertainty: Floats
    trust: float


class Evidence:
    """For one disease, or for any."""

    def __init__(self, cells: Cells, rate: float, stress_lift: Floats | None) -> None:
        self._cells = cells
        self._rate = rate
        self._stress_lift = stress_lift
        self._kernel = _kernel(cells.cell_m)
        self.frames = np.zeros((2, len(cells)), np.int64)
        """Clear frames, then diseased frames."""
        self.seen = np.zeros(len(cells), bool)
        self._likelihood_ratio = np.ones(len(cells))
        self._vote = np.zeros(len(cells))
        reach = len(self._kernel) // 2
        # Summed over neighbours: their weights, and their weighted votes.
        self._sums = np.zeros((2, cells.shape[0] + 2 * reach, cells.shape[1] + 2 * reach))
        self._places = (cells.rows + reach) * self._sums.shape[2] + cells.columns + reach
        self._estimate: _Estimate | None = None

    def add(self, cell: int, diseased: bool) -> None:
        first, self.seen[cell] = not self.seen[cell], True
        self.frames[int(diseased), cell] += 1
        ratio = _likelihood_ratio(*self.frames[:, cell].tolist())
        vote = _posterior(ratio)
        self._spread(cell, float(first), vote - self._vote[cell])
        self._likelihood_ratio[cell], self._vote[cell] = ratio, vote

    def recall(self, cell: int, diseased: bool, age_days: float) -> None:
        """What an earlier visit saw votes, on its own cell too, and fades with age."""
        weight = _EARLIER_VOTE * 0.5 ** (age_days / _HALF_LIFE_DAYS[diseased])
        vote = weight * _posterior(_likelihood_ratio(not diseased, diseased))
        self._spread(cell, weight, vote)
        self._sums.reshape(2, -1)[:, self._places[cell]] += weight, vote

    def probability(self) -> Floats:
        return self._estimated().probability

    def uncertainty(self) -> Floats:
        return self._estimated().uncertainty

    def trust(self) -> float:
        return self._estimated().trust

    def _spread(self, cell: int, weight: float, vote: float) -> None:
        row, column, size = self._cells.rows[cell], self._cells.columns[cell], len(self._kernel)
        weights, votes = self._sums[:, row : row + size, column : column + size]
        weights += weight * self._kernel
        votes += vote * self._kernel
        self._estimate = None

    def _estimated(self) -> _Estimate:
        if self._estimate is None:
            weights, votes = self._sums.reshape(2, -1).take(self._places, axis=1)
            weights += _FIELD_VOTE
            (seen,) = self.seen.nonzero()
            # Stops crowd into hotspots, so a crowd counts about as one stop in the field's rate.
            alone, shown = _FIELD_VOTE / weights[seen], self._vote[seen]
            found = self._rate * _PRIOR_STOPS + alone @ shown
            background, trust = found / (_PRIOR_STOPS + alone.sum()), 0.0
            if self._stress_lift is not None:
                # Two accounts start level: stress marks the disease, or it marks nothing.
                marked_rate = found / (_PRIOR_STOPS + alone @ self._stress_lift[seen])
                marked = np.minimum(marked_rate * self._stress_lift, _LIKELIEST)
                for_marked = shown * np.log(marked[seen] / background)
                for_marked += (1 - shown) * np.log((1 - marked[seen]) / (1 - background))
                trust = float(expit(alone @ for_marked))
                background = trust * marked + (1 - trust) * background
            prior = (_FIELD_VOTE * background + votes) / weights
            diseased = prior * self._likelihood_ratio
            self._estimate = _Estimate(
                diseased / (diseased + 1 - prior), _FIELD_VOTE / (weights + self.seen), trust
            )
        return self._estimate


def _likelihood_ratio(clear: int, hits: int) -> float:
    """Frames of one cell share their leaves and their light, so each repeat counts for less."""
    by_hits = math.pow(HIT_RATE / FALSE_ALARM_RATE, math.log2(1 + hits))
    return by_hits * math.pow((1 - HIT_RATE) / (1 - FALSE_ALARM_RATE), math.log2(1 + clear))


def _posterior(likelihood_ratio: float) -> float:
    return PRIOR * likelihood_ratio / (PRIOR * likelihood_ratio + 1 - PRIOR)


@cache
def _kernel(cell_m: float) -> Floats:
    reach = math.ceil(_REACH_M / cell_m)
    offsets_m = np.arange(-reach, reach + 1) * cell_m
    kernel: Floats = np.exp(-np.hypot(offsets_m[:, None], offsets_m) / _RANGE_M)
    kernel[reach, reach] = 0
    return kernel
