"""What is known, and what is likely, about disease in each cell of a field."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from shapely.geometry.base import BaseGeometry

from edge.geo.local import XY, LocalFrame
from edge.records import Detection, Diagnosis, Field, Observation, Sampling
from edge.survey.cells import Cells, Flags, Floats
from edge.survey.evidence import Evidence
from edge.survey.prior import Prior
from edge.survey.visits import JUDGED, Memory

NEIGHBOURHOOD_M = 50.0
"""A stop this near an earlier one may be following it up, so it is not representative."""
_SUSPECT_LIFT = 1.5


class BeliefMap:
    """Every array has one value per row of `centres`.

    A method's `disease` names one disease; None means any. Unknown values are NaN.
    """

    def __init__(self, ground_xy: BaseGeometry | Cells, prior: Prior | None = None) -> None:
        self.cells = ground_xy if isinstance(ground_xy, Cells) else Cells(ground_xy)
        self.centres = self.cells.centres
        self.prior = prior or Prior()
        self.gap_m: Floats = np.full(len(self.cells), np.inf)
        """How far the nearest photographed cell is, whatever its photo showed."""
        self.find_gap_m: Floats = np.full(len(self.cells), np.inf)
        """How far the nearest cell that showed disease is."""
        self.samples: dict[int, Sampling] = {}
        """For each photographed cell, in the order visited."""
        self.pioneers: list[int] = []
        """The cells that were the first photographed in their neighbourhood."""
        self._evidence: dict[str | None, Evidence] = {None: self._unseen(None)}
        self._assessed: dict[str, Flags] = defaultdict(lambda: np.zeros(len(self.cells), bool))
        self._severity: dict[str, _Mean] = defaultdict(lambda: _Mean(len(self.cells)))
        self._share: dict[str | None, _Mean] = defaultdict(lambda: _Mean(len(self.cells)))

    @classmethod
    def of(
        cls, field: Field, visit: Iterable[Observation] = (), earlier: Iterable[Memory] = ()
    ) -> BeliefMap:
        """A field's map in `LocalFrame.of(field)`. Frames without a position are left out."""
        frame = LocalFrame.of(field)
        cells = Cells(frame.shape_to_xy(field.boundary))
        belief = cls(cells, Prior.of(cells, frame, earlier=earlier))
        for seen in sorted(visit, key=lambda seen: seen.observed_at):
            if seen.centre is not None:
                # Frames that the station did not choose are taken for a mapping mission's.
                sampling = seen.sampling or Sampling(representative=True)
                belief.observe(frame.to_xy(*seen.centre), seen.diagnosis, sampling)
        return belief

    def observe(self, xy: XY, diagnosis: Diagnosis, sampling: Sampling | None = None) -> int | None:
        """Add the frame centred on `xy`. Returns its cell, or None outside the field."""
        cell = self.cells.index_at(xy)
        if cell is not None:
            self.observe_cell(cell, diagnosis, sampling)
        return cell

    def observe_cell(
        self, cell: int, diagnosis: Diagnosis, sampling: Sampling | None = None
    ) -> None:
        if cell not in self.samples:
            self.samples[cell] = sampling or self.sampling_at(cell)
            if self.gap_m[cell] > NEIGHBOURHOOD_M:
                self.pioneers.append(cell)
            self.gap_m = np.minimum(self.gap_m, self.cells.distances_m(self.centres[cell]))
        if diagnosis.verdict not in JUDGED:
            return

        diseased = diagnosis.verdict == "diseased"
        if diseased:
            from_here_m = self.cells.distances_m(self.centres[cell])
            self.find_gap_m = np.minimum(self.find_gap_m, from_here_m)
        share = diagnosis.diseased_share if diseased else 0.0
        self._evidence[None].add(cell, diseased)
        self._share[None].add(cell, share)
        detections = diagnosis.detections
        for disease in {*diagnosis.assessed, *(detection.disease for detection in detections)}:
            own = [detection for detection in detections if detection.disease == disease]
            if disease not in self._evidence:
                self._evidence[disease] = self._unseen(disease)
            self._evidence[disease].add(cell, bool(own))
            self._assessed[disease][cell] |= disease in diagnosis.assessed
            for detection in own:
                self._severity[disease].add(cell, detection.severity)
            if not own:
                self._share[disease].add(cell, 0.0)
            elif share is not None:
                self._share[disease].add(cell, share * box_pixels(own) / box_pixels(detections))

    def sampling_at(self, cell: int) -> Sampling:
        """What a stop here would stand for, if it were the next."""
        suspect = bool(self.suspect[cell])
        share = float(np.count_nonzero(self.suspect == suspect) / len(self.cells))
        return Sampling(bool(self.gap_m[cell] > NEIGHBOURHOOD_M), suspect, share)

    @cached_property
    def lift(self) -> Floats:
        """Each cell's chance of disease before this visit, over the field's mean."""
        before = self._unseen(None).probability()
        return before / float(before.mean())

    @cached_property
    def remembered(self) -> Flags:
        """Judged at an earlier visit."""
        return np.isin(np.arange(len(self.cells)), list(self.prior.remembered()))

    @cached_property
    def suspect(self) -> Flags:
        """Marked by the priors."""
        return self.lift > _SUSPECT_LIFT

    @property
    def trust(self) -> float:
        """The chance that the satellite's stress map marks the disease, given the frames."""
        return self._evidence[None].trust()

    @property
    def diseases(self) -> list[str]:
        """Those that some frame assessed or showed."""
        return sorted(disease for disease in self._evidence if disease is not None)

    @property
    def visited(self) -> Flags:
        """Photographed, even if the photo told nothing."""
        return np.asarray(self.gap_m == 0)

    def seen(self, disease: str | None = None) -> Flags:
        return self._layer(disease).seen.copy()

    def assessed(self, disease: str | None = None) -> Flags:
        """Seen by a frame that could show it. Where it was only named on foot, it is not."""
        return self.seen() if disease is None else self._assessed[disease].copy()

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
        return self._evidence.get(disease) or self._unseen(disease)

    def _unseen(self, disease: str | None) -> Evidence:
        evidence = Evidence(self.cells, self.prior.rate, self.prior.stress_lift)
        for cell, (diseased, age_days) in self.prior.remembered(disease).items():
            evidence.recall(cell, diseased, age_days)
        return evidence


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


def box_pixels(detections: Iterable[Detection]) -> int:
    boxes = (detection.box for detection in detections)
    return sum(max((x1 - x0) * (y1 - y0), 1) for x0, y0, x1, y1 in boxes)
