"""What is known, and what is likely, about disease in each cell of a field."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from shapely.geometry.base import BaseGeometry

from edge.geo.local import XY, LocalFrame
from edge.records import Detection, Diagnosis, Field, Observation
from edge.survey.cells import Cells, Flags, Floats
from edge.survey.evidence import Evidence


class BeliefMap:
    """Every array has one value per row of `centres`.

    A method's `disease` names one disease; None means any. Unknown values are NaN.
    """

    def __init__(self, boundary_xy: BaseGeometry, cell_m: float = 20.0) -> None:
        self.cells = Cells(boundary_xy, cell_m)
        self.centres = self.cells.centres
        self.gap_m: Floats = np.full(len(self.cells), np.inf)
        """How far the nearest photographed cell is, whatever its photo showed."""
        self._evidence: dict[str | None, Evidence] = {None: Evidence(self.cells)}
        self._severity: dict[str, _Mean] = defaultdict(lambda: _Mean(len(self.cells)))
        self._share: dict[str | None, _Mean] = defaultdict(lambda: _Mean(len(self.cells)))

    @classmethod
    def of(cls, field: Field, observations: Iterable[Observation] = ()) -> BeliefMap:
        """A field's map in `LocalFrame.of(field)`. Frames without a position are left out."""
        frame = LocalFrame.of(field)
        belief = cls(frame.shape_to_xy(field.boundary))
        for observation in observations:
            if observation.centre is not None:
                belief.observe(frame.to_xy(*observation.centre), observation.diagnosis)
        return belief

    def observe(self, xy: XY, diagnosis: Diagnosis) -> int | None:
        """Add the frame centred on `xy`. Returns its cell, or None outside the field."""
        cell = self.cells.index_at(xy)
        if cell is None:
            return None
        if self.gap_m[cell] > 0:
            self.gap_m = np.minimum(self.gap_m, self.cells.distances_m(self.centres[cell]))
        if diagnosis.verdict not in ("diseased", "clear"):
            return cell

        diseased = diagnosis.verdict == "diseased"
        share = diagnosis.diseased_share if diseased else 0.0
        self._evidence[None].add(cell, diseased)
        self._share[None].add(cell, share)
        detections = diagnosis.detections
        for disease in {*diagnosis.assessed, *(detection.disease for detection in detections)}:
            own = [detection for detection in detections if detection.disease == disease]
            if disease not in self._evidence:
                self._evidence[disease] = Evidence(self.cells)
            self._evidence[disease].add(cell, bool(own))
            for detection in own:
                self._severity[disease].add(cell, detection.severity)
            if not own:
                self._share[disease].add(cell, 0.0)
            elif share is not None:
                self._share[disease].add(cell, share * _pixels(own) / _pixels(detections))
        return cell

    @property
    def diseases(self) -> list[str]:
        """Those that some frame assessed or showed."""
        return sorted(disease for disease in self._evidence if disease is not None)

    @property
    def visited(self) -> Flags:
        """Photographed, even if the photo told nothing."""
        return np.asarray(self.gap_m == 0)

    def seen(self, disease: str | None = None) -> Flags:
        return np.asarray(self._layer(disease).frames.any(axis=0))

    def found(self, disease: str | None = None) -> Flags:
        return np.asarray(self._layer(disease).frames[1] > 0)

    def probability(self, disease: str | None = None) -> Floats:
        """The chance that a cell holds disease. An unseen cell borrows from its neighbours."""
        return self._layer(disease).probability()

    def uncertainty(self, disease: str | None = None) -> Floats:
        """1 with no evidence in or near a cell, falling towards 0 as evidence gathers."""
        return self._layer(disease).uncertainty()

    def severity(self, disease: str) -> Floats:
        """Mean measured share of leaf area in a cell's detections; 0 where seen without any."""
        clear = self.seen(disease) & ~self.found(disease)
        return np.where(clear, 0.0, self._severity[disease].values())

    def diseased_share(self, disease: str | None = None) -> Floats:
        """Mean share of crop tiles with disease. Diseases in one frame split it by box area."""
        return self._share[disease].values()

    def _layer(self, disease: str | None) -> Evidence:
        return self._evidence.get(disease) or Evidence(self.cells)


class _Mean:
    def __init__(self, cells: int) -> None:
        self._total = np.zeros(cells)
        self._count = np.zeros(cells)

    def add(self, cell: int, value: float | None) -> None:
        if value is not None:
            self._total[cell] += value
            self._count[cell] += 1

    def values(self) -> Floats:
        return self._total / np.where(self._count > 0, self._count, np.nan)


def _pixels(detections: Iterable[Detection]) -> int:
    boxes = (detection.box for detection in detections)
    return sum(max((x1 - x0) * (y1 - y0), 1) for x0, y0, x1, y1 in boxes)
