"""Finds the trigger report of a photo. Where there is any doubt, it finds none.

A photo's own time is on the camera's clock, which is off by an unknown amount. Each report that
could belong to a photo proposes an offset. An offset is dropped when it puts some photo at a
moment when no trigger can have fired, and photos are paired once a single one is left.
"""

import bisect
import math
import statistics
from collections import deque
from itertools import pairwise
from typing import NamedTuple

from edge.link.triggers import Report

_MAX_REPORTS = 1024
_MAX_STAMPS = 64
_UNHEARD_BEFORE_FIRST = 4
_SPACING_MARGIN = 0.85


class Stamp(NamedTuple):
    """A photo's time on the camera's clock."""

    taken_s: float
    tolerance_s: float


class Pairer:
    """For the reports of one sender."""

    def __init__(self, longest_delay_s: float) -> None:
        self._longest_delay_s = longest_delay_s
        self._reports: list[Report] = []
        self._unpaired: deque[Report] = deque(maxlen=_MAX_REPORTS)
        self._stamps: deque[Stamp] = deque(maxlen=_MAX_STAMPS)
        self._offsets_s: list[float] = []
        self._settled = False

    def note(self, report: Report) -> None:
        if report.late or report.failed:
            return
        if self._reports and report.at_s < self._reports[-1].at_s:  # It was overtaken.
            return
        if self._reports and report.clock_s < self._reports[-1].clock_s:  # It has rebooted.
            self._reports, self._offsets_s = [], []
            self._unpaired.clear()
        self._unpaired.append(report)
        self._reports = [*self._reports[1 - _MAX_REPORTS :], report]

    def pair(self, after_s: float, before_s: float, stamp: Stamp | None) -> Report | None:
        """For a photo that arrived between two moments on the station clock."""
        earliest_s = after_s - self._longest_delay_s
        found = [report for report in self._unpaired if earliest_s <= report.at_s <= before_s]
        unheard = self._unheard(earliest_s, before_s)
        if stamp:
            self._narrow(stamp, found, unheard)
            found = self._matches(stamp) if self._settled else []
        elif unheard:
            return None
        if len(found) != 1 or found[0].at_s > before_s or found[0] not in self._unpaired:
            return None
        self._unpaired.remove(found[0])
        return found[0]

    def _narrow(self, stamp: Stamp, candidates: list[Report], unheard: int) -> None:
        self._stamps.appendleft(stamp)
        self._offsets_s = [offset_s for offset_s in self._offsets_s if self._holds(offset_s)]
        if not self._offsets_s:
            self._stamps, self._settled = deque([stamp], _MAX_STAMPS), False
        if self._settled:
            return
        proposed_s = [stamp.taken_s - report.clock_s for report in candidates]
        offsets_s = [*filter(self._holds, proposed_s), *self._offsets_s]
        self._offsets_s = [*{round(8 * s / stamp.tolerance_s): s for s in offsets_s}.values()]
        # With more photos than lost reports, at least one has proposed the true offset.
        complete = offsets_s and len(self._stamps) > unheard
        if complete and max(offsets_s) - min(offsets_s) <= stamp.tolerance_s * 1.25:
            self._offsets_s, self._settled = [statistics.median(offsets_s)], True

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

    def _matches(self, stamp: Stamp) -> list[Report]:
        """The reports near the photo's time. None of them, if a lost one could be as near."""
        first_s = stamp.taken_s - self._offsets_s[0] - stamp.tolerance_s
        last_s = first_s + 2 * stamp.tolerance_s
        spacing_s = self._spacing_s()
        blind = [(a.clock_s + spacing_s, b.clock_s - spacing_s) for a, b in self._gaps()]
        blind.append((self._reports[-1].clock_s + spacing_s, math.inf))
        if any(start_s <= last_s and first_s <= end_s for start_s, end_s in blind):
            return []
        return [report for report in self._reports if first_s <= report.clock_s <= last_s]

    def _unheard(self, earliest_s: float, latest_s: float) -> int:
        """How many triggers may have fired in that time without our hearing of them."""
        if not self._reports:
            return 0
        first, last = self._reports[0], self._reports[-1]
        gaps = [(a, b) for a, b in self._gaps() if b.at_s > earliest_s and a.at_s < latest_s]
        return (
            sum(b.index - a.index - 1 for a, b in gaps)
            + (min(max(first.index, 0), _UNHEARD_BEFORE_FIRST) if earliest_s < first.at_s else 0)
            + (latest_s > last.at_s + self._spacing_s())
        )

    def _spacing_s(self) -> float:
        """The least time between two triggers, going by the last few."""
        recent = [(a, b) for a, b in pairwise(self._reports[-16:]) if b.index > a.index]
        spacings_s = [(b.clock_s - a.clock_s) / (b.index - a.index) for a, b in recent]
        return _SPACING_MARGIN * min(spacings_s, default=math.inf)

    def _gaps(self) -> list[tuple[Report, Report]]:
        return [(a, b) for a, b in pairwise(self._reports) if b.index > a.index + 1]


def _clock_s(report: Report) -> float:
    return report.clock_s
