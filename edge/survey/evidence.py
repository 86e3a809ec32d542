"""Turns diseased and clear frames into a probability for every cell.

Nearby cells vote on a cell's prior, and its own frames then update that prior by Bayes' rule.
A frame changes only the cells around it, and the order of frames does not matter.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from edge.survey.cells import Cells, Floats

# Assumed chances that a frame is called diseased, in a diseased cell and in a healthy one.
HIT_RATE = 0.85
FALSE_ALARM_RATE = 0.02
PRIOR = 0.1
"""The share of cells taken to be diseased before any is seen."""

_PRIOR_STOPS = 15.0
_FIELD_VOTE = 0.06  # The field's own rate, against 1 for a cell at no distance.
_RANGE_M = 14.0
_REACH_M = 100.0


class Evidence:
    """For one disease, or for any."""

    def __init__(self, cells: Cells) -> None:
        self._cells = cells
        self._kernel = _kernel(cells.cell_m)
        self.frames = np.zeros((2, len(cells)), np.int64)
        """Clear frames, then diseased frames."""
        self._likelihood_ratio = np.ones(len(cells))
        self._vote = np.zeros(len(cells))
        margin = len(self._kernel) - 1
        # Summed over neighbours: their weights, and their weighted votes.
        self._sums = np.zeros((2, cells.shape[0] + margin, cells.shape[1] + margin))
        self._estimate: tuple[Floats, Floats] | None = None

    def add(self, cell: int, diseased: bool) -> None:
        first = not self.frames[:, cell].any()
        self.frames[int(diseased), cell] += 1
        # Frames of one cell share their leaves and their light, so each repeat counts for less.
        clear, hits = (math.log2(1 + count) for count in self.frames[:, cell])
        ratio = (HIT_RATE / FALSE_ALARM_RATE) ** hits
        ratio *= ((1 - HIT_RATE) / (1 - FALSE_ALARM_RATE)) ** clear
        vote = PRIOR * ratio / (PRIOR * ratio + 1 - PRIOR)

        row, column, size = self._cells.rows[cell], self._cells.columns[cell], len(self._kernel)
        weights, votes = self._sums[:, row : row + size, column : column + size]
        weights += first * self._kernel
        votes += (vote - self._vote[cell]) * self._kernel
        self._likelihood_ratio[cell], self._vote[cell] = ratio, vote
        self._estimate = None

    def probability(self) -> Floats:
        return self._estimated()[0]

    def uncertainty(self) -> Floats:
        return self._estimated()[1]

    def _estimated(self) -> tuple[Floats, Floats]:
        if self._estimate is None:
            reach = len(self._kernel) // 2
            weights, votes = map(self._cells.sample, self._sums[:, reach:-reach, reach:-reach])
            seen = self.frames.any(axis=0)
            # Stops crowd into hotspots, so a crowd counts about as one stop in the field's rate.
            alone = _FIELD_VOTE / (_FIELD_VOTE + weights[seen])
            rate = (PRIOR * _PRIOR_STOPS + (alone * self._vote[seen]).sum()) / (
                _PRIOR_STOPS + alone.sum()
            )
            prior = (_FIELD_VOTE * rate + votes) / (_FIELD_VOTE + weights)
            diseased = prior * self._likelihood_ratio
            self._estimate = (
                diseased / (diseased + 1 - prior),
                _FIELD_VOTE / (_FIELD_VOTE + weights + seen),
            )
        return self._estimate


@cache
def _kernel(cell_m: float) -> Floats:
    reach = math.ceil(_REACH_M / cell_m)
    offsets_m = np.arange(-reach, reach + 1) * cell_m
    kernel: Floats = np.exp(-np.hypot(offsets_m[:, None], offsets_m) / _RANGE_M)
    kernel[reach, reach] = 0
    return kernel
