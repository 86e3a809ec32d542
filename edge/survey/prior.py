"""What is expected of a field before a visit: from the weather, a satellite and earlier visits."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from edge.geo.local import LocalFrame
from edge.records import Diagnosis, Outlook, Stress
from edge.survey.cells import Cells, Floats
from edge.survey.evidence import PRIOR
from edge.survey.visits import Memory

_LIFT_PER_DEVIATION = 1.0
_MOST_DEVIATIONS = 2.5
_SAME_VISIT_DAYS = 2.0


@dataclass(frozen=True)
class Prior:
    weather_risk: float | None = None
    stress: Floats | None = None
    """For each cell, standard deviations worse than expected."""
    earlier: tuple[tuple[int, Diagnosis, float], ...] = ()
    """Cell, diagnosis and age in days."""

    @classmethod
    def of(
        cls,
        cells: Cells,
        frame: LocalFrame,
        outlook: Outlook | None = None,
        earlier: Iterable[Memory] = (),
    ) -> Prior:
        placed = (
            (cell, memory.diagnosis, memory.age_days)
            for memory in earlier
            if (cell := cells.index_at(frame.to_xy(*memory.place))) is not None
        )
        outlook = outlook or Outlook()
        risk = outlook.weather_risk
        return cls(
            min(max(risk, 0), 1) if risk is not None and math.isfinite(risk) else None,
            _stress_by_cell(cells, frame, outlook.stress),
            tuple(placed),
        )

    @property
    def rate(self) -> float:
        """The share of cells expected to be diseased."""
        return PRIOR if self.weather_risk is None else PRIOR * (0.5 + self.weather_risk)

    @property
    def stress_lift(self) -> Floats | None:
        """What would multiply each cell's chance, if stress did mark disease."""
        if self.stress is None:
            return None
        lift = np.exp(_LIFT_PER_DEVIATION * self.stress.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS))
        return np.asarray(lift / float(lift.mean()))

    def remembered(self, disease: str | None = None) -> dict[int, tuple[bool, float]]:
        """Whether each cell was diseased at the last visit that assessed it, and how long ago."""
        last: dict[int, tuple[bool, float]] = {}
        for cell, diagnosis, age_days in sorted(self.earlier, key=lambda seen: seen[2]):
            diseased = diagnosis.verdict == "diseased"
            if disease is not None:
                diseased = any(each.disease == disease for each in diagnosis.detections)
                if not diseased and disease not in diagnosis.assessed:
                    continue
            _, newest_days = last.setdefault(cell, (diseased, age_days))
            if diseased and age_days - newest_days < _SAME_VISIT_DAYS:
                last[cell] = True, newest_days
        return last


def _stress_by_cell(cells: Cells, frame: LocalFrame, stress: Iterable[Stress]) -> Floats | None:
    """The mean of the pixels in a cell, else the pixel that it lies in, else 0."""
    pixels = np.array([pixel for pixel in stress if all(map(math.isfinite, pixel))])
    if not len(pixels):
        return None
    lats, lons, sizes_m, deviations = pixels.T
    places = np.column_stack(frame.to_xy(lats, lons))
    apart_m, nearest = KDTree(places).query(cells.centres)
    by_cell = np.where(apart_m <= sizes_m[nearest], deviations[nearest], 0.0)
    apart_m, owners = KDTree(cells.centres).query(places, p=np.inf)
    within = apart_m <= cells.cell_m / 2
    counts = np.bincount(owners[within], minlength=len(cells))
    totals = np.bincount(owners[within], deviations[within], len(cells))
    return np.where(counts > 0, totals / np.maximum(counts, 1), by_cell)
