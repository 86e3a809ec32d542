"""Reads frames in the light of the checks on foot, so that maps agree with alerts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from edge.records import Detection, Observation, Verdict
from edge.survey.belief import box_pixels
from edge.survey.hotspots import REJECTED_FOR, REJECTED_M, Hotspot, Kind, Point, Spot


class Reviews:
    """Each checked hotspot comes with its spots."""

    def __init__(self, checked: Iterable[tuple[Hotspot, Sequence[Point]]]) -> None:
        self._checked = [(hotspot, np.array(spots)) for hotspot, spots in checked]

    def applied(self, frame: Observation) -> Observation:
        """Without its rejected detections, and with the corrected ones renamed."""
        called = frame.diagnosis
        found = tuple(filter(None, (self._found(frame, each) for each in called.detections)))
        if found == called.detections:
            return frame
        share = called.diseased_share
        if share is not None:
            share *= box_pixels(found) / box_pixels(called.detections)
        # Where the scale was only guessed, the rest of the frame was never fit to be called clear.
        verdict: Verdict = "diseased" if found else "clear" if frame.gsd_mm else "cannot_tell"
        diagnosis = replace(called, verdict=verdict, detections=found, diseased_share=share)
        return replace(frame, diagnosis=diagnosis)

    def _found(self, frame: Observation, detection: Detection) -> Detection | None:
        kind = Kind(frame.field, frame.crop, detection.disease, frame.simulated)
        near = []
        for hotspot, spots in self._checked:
            if hotspot.kind != kind:
                continue
            first, last = hotspot.first_seen, hotspot.last_seen
            if detection.lat is None or detection.lon is None:
                apart_m = np.inf if len(spots) else 0.0
            else:
                point = Spot(detection.lat, detection.lon, None, 0.0).point
                apart_m = np.linalg.norm(spots.reshape(-1, 3) - point, axis=1).min(initial=np.inf)
                if not hotspot.confirmed:
                    first, last = first - REJECTED_FOR, hotspot.last_known + REJECTED_FOR
            if apart_m <= REJECTED_M and first <= frame.observed_at <= last:
                near.append((apart_m, hotspot))
        if not near:
            return detection
        _, hotspot = min(near, key=lambda pair: pair[0])
        return replace(detection, disease=hotspot.disease) if hotspot.confirmed else None
