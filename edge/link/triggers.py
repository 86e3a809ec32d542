"""What a camera or an autopilot says of a shot."""

from dataclasses import dataclass

from edge.link.mavlink import Address, Received, mav
from edge.records import Exposure

REPORT_KINDS = ("CAMERA_IMAGE_CAPTURED", "CAMERA_FEEDBACK")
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
    def key(self) -> object:
        """What a repeat shares. Indices restart, and a repeat may carry a new boot time."""
        identity = (self.sender, self.index, self.url, self.utc_s)
        return identity if self.url or self.utc_s else (*identity, self.boot_s)

    @property
    def clock_s(self) -> float:
        return self.boot_s or (self.utc_s if self.from_autopilot else None) or self.at_s

    @property
    def exposure(self) -> Exposure | None:
        if self.from_autopilot and (not self.late or self.boot_s or self.utc_s):
            return Exposure(self.at_s, _TRIGGER_ERROR_S, self.boot_s, self.utc_s)
        # A camera's clocks stay out of it: its boot time is its own, and its UTC may be in ms.
        return None if self.late else Exposure(self.at_s, _ANNOUNCEMENT_ERROR_S)


class LoggedTriggers:
    """The shots in a log, each once."""

    def __init__(self) -> None:
        self._reports: dict[object, Report] = {}

    def update(self, received: Received) -> None:
        if received.kind in REPORT_KINDS and not (report := read_report(received)).failed:
            self._reports.setdefault(report.key, report)

    def exposures(self) -> list[Exposure]:
        own = [report for report in self._reports.values() if report.from_autopilot]
        cameras = [report for report in self._reports.values() if not report.from_autopilot]
        # Where both report, it is the same shots, and the autopilot's time for them is exact.
        reports = cameras if len(cameras) > 1.25 * len(own) else own
        return [report.exposure for report in reports if report.exposure]


def read_report(received: Received) -> Report:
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
