"""Reports of shots, from the camera and from the autopilot, each heard once and in order."""

from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import pairwise

from edge.clock import station_s
from edge.link.connection import Link
from edge.link.mavlink import Address, Received, mav
from edge.records import Exposure

_REMEMBERED = 4096
_MAX_GAP = 32
_TRIGGER_ERROR_S = 0.1
_ANNOUNCEMENT_ERROR_S = 0.3
_YEAR_2001_US = 1e15


@dataclass(frozen=True)
class Report:
    sender: Address
    at_s: float
    index: int
    """Counted from 0."""
    boot_s: float | None
    """On the sender's own clock."""
    utc_s: float | None
    url: str = ""
    failed: bool = False
    late: bool = False
    """It was sent again or overtaken, so its arrival says nothing of the exposure."""

    @property
    def from_autopilot(self) -> bool:
        return bool(self.sender.component == mav.MAV_COMP_ID_AUTOPILOT1)

    @property
    def clock_s(self) -> float:
        return self.boot_s or (self.utc_s if self.from_autopilot else None) or self.at_s

    @property
    def exposure(self) -> Exposure | None:
        if self.from_autopilot and (not self.late or self.boot_s or self.utc_s):
            return Exposure(self.at_s, _TRIGGER_ERROR_S, self.boot_s, self.utc_s)
        # A camera's clocks stay out of it: its boot time is its own, and its UTC may be in ms.
        return None if self.late else Exposure(self.at_s, _ANNOUNCEMENT_ERROR_S)


class Reports:
    """The link stamps and queues them as they arrive, so a slow download loses none."""

    def __init__(self, link: Link, resources: ExitStack) -> None:
        self._link = link
        self._inbox = resources.enter_context(
            link.listen("CAMERA_IMAGE_CAPTURED", "CAMERA_FEEDBACK")
        )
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
        report = _read(received)
        # Indices restart, so one alone proves no repeat. A repeat may carry a new boot time.
        identity = (report.sender, report.index, report.url, report.utc_s)
        key = identity if report.url or report.utc_s else (*identity, report.boot_s)
        if key in self._seen:
            return None
        self._seen.append(key)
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


def _read(received: Received) -> Report:
    message = received.message
    if received.kind == "CAMERA_FEEDBACK":
        utc_s = _utc_s(message.time_usec)
        return Report(received.sender, received.at_s, message.img_idx - 1, None, utc_s)
    return Report(
        received.sender,
        received.at_s,
        message.image_index,
        message.time_boot_ms / 1000 or None,
        _utc_s(message.time_utc),
        message.file_url.strip(),
        failed=message.capture_result != 1,
    )


def _utc_s(stamp_us: int) -> float | None:
    """None for 0, for milliseconds, and for the time since boot that stands in without GPS."""
    return stamp_us / 1e6 if stamp_us > _YEAR_2001_US else None
