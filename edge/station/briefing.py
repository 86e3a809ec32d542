"""What the records tell a flight about its field: before it begins, and as others add to them."""

from collections import Counter
from dataclasses import replace
from datetime import datetime

from edge.clock import utc_now
from edge.geo.local import LocalFrame
from edge.records import Diagnosis, Field, LatLon, Observation
from edge.scout.events import Begin, Seen
from edge.store import Store
from edge.store.surveys import Survey
from edge.survey.cells import Cells
from edge.survey.visits import JUDGED, VISIT, memories

_MOST_REPEATS = 3


class Briefing:
    """For one flight. `resolved` is the diseases that its own photos will resolve."""

    def __init__(
        self, store: Store, survey: Survey, resolved: tuple[str, ...], simulated: bool
    ) -> None:
        self._store = store
        self._survey = survey
        self._resolved = set(resolved)
        self._simulated = simulated
        self._last_frame = 0

    def complete(self, begin: Begin) -> Begin:
        now = utc_now()
        own, foreign = self._read()
        visited = [
            (LatLon(stop.lat, stop.lon), Diagnosis("cannot_tell"))
            for stop in self._store.surveys.stops(self._survey.id)
            if stop.verdict != "unreadable"
        ]
        current = [frame for frame in foreign if self._is_current(frame, now)]
        earlier = [frame for frame in foreign if not self._is_current(frame, now)]
        return replace(
            begin,
            stops=(*visited, *_placed(own)),
            others=_placed(_newest(current, begin.field, _MOST_REPEATS)),
            earlier=tuple(
                memory._replace(diagnosis=Diagnosis(memory.diagnosis.verdict))
                for memory in memories(_newest(earlier, begin.field, 1), now)
            ),
        )

    def news(self) -> Seen | None:
        """What others have recorded since the last call."""
        now = utc_now()
        frames = _placed([frame for frame in self._read()[1] if self._is_current(frame, now)])
        return Seen(frames) if frames else None

    def _read(self) -> tuple[list[Observation], list[Observation]]:
        """New frames: this survey's, and the usable ones of others."""
        own, foreign = [], []
        for number, survey_id, frame in self._store.frames_after(
            self._survey.field, self._last_frame
        ):
            self._last_frame = number
            # A coarse frame that looks clear is no reason to pass a cell by.
            telling = frame.diagnosis.detections or self._resolved <= set(frame.diagnosis.assessed)
            if survey_id == self._survey.id:
                own.append(frame)
            elif telling and frame.simulated == self._simulated:
                foreign.append(frame)
        return own, foreign

    @staticmethod
    def _is_current(frame: Observation, now: datetime) -> bool:
        """The stops of another survey never are: a new survey may repeat them."""
        return frame.sampling is None and abs(now - frame.observed_at) <= VISIT


def _newest(frames: list[Observation], field: Field, most: int) -> list[Observation]:
    """For each cell and verdict. A season of video would hold up the flight loop and its log."""
    if not frames:
        return []
    local = LocalFrame.of(field)
    cells = Cells(local.shape_to_xy(field.boundary))
    counts: Counter[tuple[int, str]] = Counter()
    kept = []
    for frame in sorted(frames, key=lambda frame: frame.observed_at, reverse=True):
        if frame.centre and (cell := cells.index_at(local.to_xy(*frame.centre))) is not None:
            counts[cell, frame.diagnosis.verdict] += 1
            if counts[cell, frame.diagnosis.verdict] <= most:
                kept.append(frame)
    return kept[::-1]


def _placed(frames: list[Observation]) -> tuple[tuple[LatLon, Diagnosis], ...]:
    """The flight logic needs only verdicts, which keeps the journal small."""
    return tuple(
        (frame.centre, Diagnosis(frame.diagnosis.verdict))
        for frame in frames
        if frame.centre and frame.diagnosis.verdict in JUDGED
    )
