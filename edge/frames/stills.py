"""Stills by the camera protocol: each is announced with the address of its file."""

from urllib.parse import unquote

from edge.clock import station_s
from edge.frames.download import Http, fetch
from edge.frames.feed import CaptureError, NotOfferedError, safe_name
from edge.frames.pairing import Pairer, Stamp
from edge.frames.payload import Payload
from edge.frames.photo_files import is_whole
from edge.frames.reports import Reports
from edge.frames.shutter import Shutter
from edge.link.mavlink import Address, mav
from edge.link.triggers import Report
from edge.records import Exposure, Frame, Lens

_RETRY_PAUSES_S = (0.1, 0.4, 1.0)
_LONGEST_ANNOUNCEMENT_DELAY_S = 3.0
_CAMERA_CLOCK_TOLERANCE_S = 0.4
_COUNT_EVERY_S = 3.0
_RESEND_WAIT_S = 0.7
_MAX_ASKS = 3


class AnnouncedStills:
    def __init__(self, payload: Payload, reports: Reports) -> None:
        self._payload = payload
        self._camera = payload.camera
        self._reports = reports
        self._shutter = Shutter(payload, reports)
        self._http = Http(payload.settings, payload.link.closed)
        self._triggers = Pairer(_LONGEST_ANNOUNCEMENT_DELAY_S)
        self._asks_s: dict[int, list[float]] = {}
        self._counted_s = 0.0
        self._count: int | None = None
        self._agreed_at: Report | None = None

    def lens(self) -> Lens | None:
        return self._payload.lens()

    def capture(self) -> Frame:
        if self._camera.find() and not self._camera.is_component:
            raise NotOfferedError(
                "no MAVLink camera has been heard; for a camera that is wired to the autopilot, "
                "set camera.source to siyi, gremsy, folder or video"
            )
        if self._camera.lacks(mav.CAMERA_CAP_FLAGS_CAPTURE_IMAGE):
            raise NotOfferedError("the camera takes no photos; set camera.source to video")
        shot = self._shutter.shoot(announced=True)
        assert shot.announcement
        return self._frame(shot.announcement, shot.exposure(shot.announcement.at_s))

    def poll(self, timeout_s: float) -> Frame | None:
        deadline_s = station_s() + timeout_s
        camera = self._camera.find()
        while report := self._reports.next(deadline_s - station_s()):
            if report.from_autopilot:
                self._triggers.note(report)
            elif report.sender == self._camera.find():
                self._ask_for_missing(report.sender)
                if report.failed:
                    raise CaptureError(f"the camera reports that shot {report.index} failed")
                return self._frame(report, self._exposure(report))
        if camera and self._camera.is_component:
            self._compare_count(camera)
            self._ask_for_missing(camera)
            self._give_up_on_missing()
        return None

    def close(self) -> None:
        self._http.close()

    def _exposure(self, announcement: Report) -> Exposure | None:
        """The autopilot's report of the same shot is better, being on the clock of the poses."""
        if announcement.late:
            return None
        stamp = Stamp(announcement.clock_s, _CAMERA_CLOCK_TOLERANCE_S)
        trigger = self._triggers.pair(announcement.at_s, announcement.at_s, stamp)
        return (trigger or announcement).exposure

    def _frame(self, announcement: Report, exposure: Exposure | None) -> Frame:
        name = safe_name(unquote(announcement.url.partition("?")[0]))
        return Frame(name, self._download(announcement), exposure, self.lens())

    def _download(self, announcement: Report) -> bytes:
        """A camera may announce a file that it is still writing."""
        give_up_s = station_s() + min(self._payload.settings.download_timeout_s, 10.0)
        content = None
        for pause_s in (*_RETRY_PAUSES_S, None):
            last_try = pause_s is None or self._payload.link.closed.is_set()
            try:
                earlier = content
                content = fetch(announcement.url, announcement.sender, self._payload, self._http)
                if is_whole(content) or (content and content == earlier) or station_s() > give_up_s:
                    break
            except CaptureError as error:
                if last_try or isinstance(error, NotOfferedError) or station_s() > give_up_s:
                    raise
            if not last_try:
                self._payload.link.closed.wait(pause_s)
        assert content is not None
        return content

    def _compare_count(self, camera: Address) -> None:
        """No later index reveals that the last announcement was lost, but the count does."""
        if station_s() < self._counted_s + _COUNT_EVERY_S:
            return
        newest = self._reports.newest.get(camera)
        # The previous count is used, because the newest shot's announcement may be on its way.
        if newest and self._count is not None:
            if self._count == newest.index + 1:
                self._agreed_at = newest
            # Once the indices have restarted, the count says nothing about them.
            if self._agreed_at and self._agreed_at.index <= newest.index:
                self._reports.expect(camera, self._count)
            else:
                self._agreed_at = None
        self._camera.refresh_information()
        status = self._camera.capture_status()
        self._count, self._counted_s = status.image_count if status else None, station_s()

    def _ask_for_missing(self, camera: Address) -> None:
        missing = self._reports.missing.get(camera, set())
        self._asks_s = {index: self._asks_s.get(index, []) for index in sorted(missing)}
        for index, asks_s in self._asks_s.items():
            if len(asks_s) < _MAX_ASKS and _is_overdue(asks_s):
                self._camera.announce_again(index)
                asks_s.append(station_s())

    def _give_up_on_missing(self) -> None:
        for index, asks_s in self._asks_s.items():
            if len(asks_s) == _MAX_ASKS and _is_overdue(asks_s):
                asks_s.append(station_s())
                raise CaptureError(
                    f"the announcement of shot {index} was lost; the photo is on the camera's card"
                )


def _is_overdue(asks_s: list[float]) -> bool:
    return not asks_s or station_s() > asks_s[-1] + _RESEND_WAIT_S
