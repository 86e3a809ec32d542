"""Stills that turn up as files, and are tied to their triggers by time."""

import fnmatch
from collections import defaultdict, deque
from dataclasses import dataclass

from edge.clock import station_s
from edge.frames.feed import CaptureError, safe_name
from edge.frames.listings import Listing
from edge.frames.pairing import Pairer, Stamp
from edge.frames.payload import Payload
from edge.frames.photo_files import SUFFIXES, is_whole, read_stamp
from edge.frames.reports import Reports
from edge.frames.shutter import Shutter
from edge.link.mavlink import Address
from edge.records import Frame, Lens

_SHORTEST_PAUSE_S = 0.05
_PAUSE_AFTER_FAILURE_S = 2.0
_LONGEST_DELAY_S = 120.0


@dataclass
class _Arrival:
    path: str
    after_s: float
    before_s: float
    size: int = -1
    grew_s: float = 0.0


class ListedStills:
    """Files that are there at the first look are an earlier flight's, and are left alone."""

    def __init__(self, payload: Payload, reports: Reports, listing: Listing) -> None:
        self._payload = payload
        self._settings = payload.settings
        self._closed = payload.link.closed
        self._reports = reports
        self._listing = listing
        self._shutter = Shutter(payload, reports)
        self._pairers: defaultdict[Address, Pairer] = defaultdict(lambda: Pairer(_LONGEST_DELAY_S))
        self._known: set[str] | None = None
        self._arrivals: deque[_Arrival] = deque()
        self._looked_s = self._look_due_s = 0.0
        self._triggered_s = 0.0
        self._clock_offset_s: float | None = None
        self._owed = 0
        self._owed_until_s = 0.0

    def lens(self) -> Lens | None:
        return self._payload.lens()

    def capture(self) -> Frame:
        self._settle()
        previous_s, self._triggered_s = self._triggered_s, station_s()
        self._owed, self._owed_until_s = 1, station_s() + 3 * self._settings.capture_timeout_s
        shot = self._shutter.shoot(announced=False)
        deadline_s = shot.sent_s + self._settings.capture_timeout_s
        while photo := self._next_photo(deadline_s):
            arrival, content = photo
            stamp = read_stamp(content)
            if self._is_stale(stamp, previous_s):
                continue
            if len(self._arrivals) >= shot.triggers and not (stamp and self._clock_offset_s):
                self._owed = 0
                raise CaptureError(
                    "several photos arrived for one trigger; if the camera saves more than one, "
                    "choose with camera.file_pattern"
                )
            for report in self._reports.drain():
                shot.note(report)
            if stamp:
                self._clock_offset_s = stamp.taken_s - shot.sent_s
            self._owed, self._owed_until_s = shot.triggers - 1, 2 * station_s() - shot.sent_s
            exposure = shot.exposure(arrival.before_s)
            return Frame(safe_name(arrival.path), content, exposure, self.lens())
        raise CaptureError(f"no photo arrived within {self._settings.capture_timeout_s:g} s")

    def poll(self, timeout_s: float) -> Frame | None:
        photo = self._next_photo(station_s() + timeout_s)
        for report in self._reports.drain():
            self._pairers[report.sender].note(report)
        if photo is None:
            return None
        arrival, content = photo
        stamp = read_stamp(content)
        # The autopilot has the lowest id, and its report is on the clock of the poses.
        triggers = [
            self._pairers[sender].pair(arrival.after_s, arrival.before_s, stamp)
            for sender in sorted(self._pairers)
        ]
        exposure = next((trigger.exposure for trigger in triggers if trigger), None)
        return Frame(safe_name(arrival.path), content, exposure, self.lens())

    def close(self) -> None:
        self._listing.close()

    def _settle(self) -> None:
        """Waits for the last stop's overdue files, unless their own times will give them away."""
        self._look()
        while (
            len(self._arrivals) < self._owed
            and self._clock_offset_s is None
            and station_s() < self._owed_until_s
            and not self._closed.wait(self._look_due_s - station_s())
        ):
            self._look()
        self._arrivals.clear()

    def _is_stale(self, stamp: Stamp | None, previous_trigger_s: float) -> bool:
        if stamp is None or self._clock_offset_s is None:
            return False
        latest_s = stamp.taken_s + stamp.tolerance_s - self._clock_offset_s
        return latest_s < (previous_trigger_s + self._triggered_s) / 2

    def _next_photo(self, deadline_s: float) -> tuple[_Arrival, bytes] | None:
        """The oldest file once it is whole. A file that is still growing is waited for."""
        while not self._closed.is_set():
            if station_s() >= self._look_due_s:
                self._look()
            if self._arrivals and (content := self._read_oldest()):
                return self._arrivals.popleft(), content
            if station_s() >= deadline_s:
                break
            self._closed.wait(min(self._look_due_s, deadline_s) - station_s())
        return None

    def _read_oldest(self) -> bytes | None:
        arrival = self._arrivals[0]
        problem = f"{safe_name(arrival.path)} was left half-written"
        try:
            content = self._listing.read(arrival.path)
        except CaptureError as error:
            content, problem = b"", str(error)
        if is_whole(content):
            return content
        if len(content) > arrival.size:
            arrival.size, arrival.grew_s = len(content), station_s()
        elif station_s() > arrival.grew_s + self._settings.capture_timeout_s / 2:
            self._arrivals.popleft()
            raise CaptureError(problem)
        return None

    def _look(self) -> None:
        started_s = station_s()
        try:
            paths = self._listing.paths()
        except CaptureError:
            self._look_due_s = station_s() + _PAUSE_AFTER_FAILURE_S
            raise
        now_s = station_s()
        if self._known is None:
            self._known = paths
        # Names are never forgotten, or a card that is mounted anew would seem full of new photos.
        fresh = paths - self._known
        self._known |= fresh
        self._arrivals.extend(
            _Arrival(path, self._looked_s, now_s) for path in sorted(fresh) if self._is_photo(path)
        )
        self._looked_s = started_s
        self._look_due_s = now_s + min(max(_SHORTEST_PAUSE_S, 4 * (now_s - started_s)), 1.0)

    def _is_photo(self, path: str) -> bool:
        name = path.rpartition("/")[2].lower()
        return (
            name.endswith(SUFFIXES)
            and not name.startswith(".")
            and fnmatch.fnmatchcase(name, self._settings.file_pattern.lower())
        )
