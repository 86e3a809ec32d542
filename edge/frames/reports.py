"""Reports of shots, from the camera and from the autopilot, each heard once and in order."""

from collections import deque
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise

from edge.clock import station_s
from edge.link.connection import Link
from edge.link.mavlink import Address, Received
from edge.link.triggers import REPORT_KINDS, Report, read_report

_REMEMBERED = 4096
_MAX_GAP = 32


class Reports:
    """The link stamps and queues them as they arrive, so a slow download loses none."""

    def __init__(self, link: Link, resources: ExitStack) -> None:
        self._link = link
        self._inbox = resources.enter_context(link.listen(*REPORT_KINDS))
        self._seen: deque[object] = deque(maxlen=_REMEMBERED)
        self._prompt: deque[Report] = deque(maxlen=2 * _MAX_GAP)
        self.newest: dict[Address, Report] = {}
        self.missing: dict[Address, set[int]] = {}
        """The indices that each sender skipped."""

    def next(self, timeout_s: float) -> Report | None:
        deadline_s = station_s() + timeout_s
        link = self._link
        while not link.closed.is_set():
            wait_s = max(0.0, min(deadline_s - station_s(), 0.1))
            if link.autopilot is None:
                link.closed.wait(wait_s)
            elif received := self._inbox.get(wait_s):
                if received.sender.system == link.autopilot.system and (
                    report := self._admit(received)
                ):
                    return report
                continue
            if station_s() >= deadline_s:
                break
        return None

    def drain(self) -> list[Report]:
        return list(iter(lambda: self.next(0.0), None))

    def expect(self, sender: Address, count: int) -> None:
        """Note that the sender has taken this many shots."""
        newest = self.newest.get(sender)
        if newest and count - newest.index <= _MAX_GAP:
            self.missing.setdefault(sender, set()).update(range(newest.index + 1, count))

    def _admit(self, received: Received) -> Report | None:
        report = read_report(received)
        if report.key in self._seen:
            return None
        self._seen.append(report.key)
        missing = self.missing.setdefault(report.sender, set())
        newest = self.newest.get(report.sender)
        was_missed = report.index in missing
        missing.discard(report.index)
        if newest and report.index <= newest.index:
            older = (report.boot_s or report.utc_s or 0) < (newest.boot_s or newest.utc_s or 0)
            if was_missed or (older and report.index > 1):
                return self._in_its_place(report)
            missing.clear()
        self.expect(report.sender, report.index)
        self.newest[report.sender] = report
        if not was_missed:
            self._prompt.append(report)
        return replace(report, late=was_missed)

    def _in_its_place(self, report: Report) -> Report:
        """A late report that kept its stamp is timed between the prompt ones on either side."""
        prompt = [each for each in self._prompt if each.sender == report.sender and each.boot_s]
        for before, after in pairwise(prompt):
            in_order = report.boot_s and before.clock_s < report.boot_s < after.clock_s
            if in_order and before.index < report.index < after.index:
                share = (report.clock_s - before.clock_s) / (after.clock_s - before.clock_s)
                return replace(report, at_s=before.at_s + share * (after.at_s - before.at_s))
        return replace(report, late=True)
