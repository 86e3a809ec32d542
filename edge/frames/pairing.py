"""Finds the trigger report of a photo. Where there is any doubt, it finds none.

A photo's own time is on the camera's clock, which is off by an unknown amount. Each report that
could belong to the first photo proposes an offset. An offset is dropped when it puts some photo
at a moment when no trigger can have fired, and photos are paired once a single one is left.
"""

import bisect
from collections import deque
from itertools import pairwise
from typing import NamedTuple

from edge.frames.reports import Report

_MAX_REPORTS = 2048
_MAX_STAMPS = 64


class Stamp(NamedTuple):
    """A photo's time on the camera's clock."""

    taken_s: float
    tolerance_s: float


class Pairer:
    """For the reports of one sender."""

    def __init__(self, longest_delay_s: float) -> None:
        self._longest_delay_s = longest_delay_s
        self._reports: list[Report] = []
        self._paired: deque[Report] = deque(maxlen=_MAX_REPORTS)
        self._offsets_s: list[float] = []
        self._stamps: deque[Stamp] = deque(maxlen=_MAX_STAMPS)

    def note(self, report: Report) -> None:
        if report.late or report.failed:
            return
        if self._reports and report.clock_s < self._reports[-1].clock_s:  # It has rebooted.
            self._reports, self._offsets_s = [], []
        self._reports = [*self._reports[1 - _MAX_REPORTS :], report]

    def pair(self, after_s: float, before_s: float, stamp: Stamp | None) -> Report | None:
        """For a photo that arrived between two moments on the station clock."""
        if stamp is None:
            found = self._candidates(after_s, before_s)
        else:
            self._stamps.append(stamp)
            self._offsets_s = [offset for offset in self._offsets_s if self._holds(offset)]
            if not self._offsets_s:
                candidates = self._candidates(after_s, before_s)
                self._offsets_s = [stamp.taken_s - report.clock_s for report in candidates]
                self._stamps = deque([stamp], _MAX_STAMPS)
            if len(self._offsets_s) != 1:
                return None
            found = self._matches(stamp.taken_s - self._offsets_s[0], stamp.tolerance_s)
        if len(found) != 1 or found[0].at_s > before_s or found[0] in self._paired:
            return None
        self._paired.append(found[0])
        return found[0]

    def _candidates(self, after_s: float, before_s: float) -> list[Report]:
        """The reports that the photo could belong to. None of them, if one went unheard."""
        earliest_s = after_s - self._longest_delay_s
        reports = self._reports
        if reports and reports[0].index > 0 and earliest_s < reports[0].at_s:
            return []
        if any(b.at_s > earliest_s and a.at_s < before_s for a, b in self._gaps()):
            return []
        return [r for r in reports if earliest_s <= r.at_s <= before_s and r not in self._paired]

    def _holds(self, offset_s: float) -> bool:
        for taken_s, tolerance_s in self._stamps:
            clock_s = taken_s - offset_s
            at = bisect.bisect_left(self._reports, clock_s - tolerance_s, key=_clock_s)
            if at == len(self._reports):
                continue
            following = self._reports[at]
            consecutive = following.index == (self._reports[at - 1].index + 1 if at else 0)
            if consecutive and following.clock_s > clock_s + tolerance_s:
                return False
        return True

    def _matches(self, clock_s: float, tolerance_s: float) -> list[Report]:
        for before, after in self._gaps():
            steps = after.index - before.index
            step_s = (after.clock_s - before.clock_s) / steps
            nearest = min(max(round((clock_s - before.clock_s) / (step_s or 1)), 1), steps - 1)
            if abs(before.clock_s + nearest * step_s - clock_s) <= tolerance_s:
                return []
        return [r for r in self._reports if abs(r.clock_s - clock_s) <= tolerance_s]

    def _gaps(self) -> list[tuple[Report, Report]]:
        return [(a, b) for a, b in pairwise(self._reports) if b.index > a.index + 1]


def _clock_s(report: Report) -> float:
    return report.clock_s
