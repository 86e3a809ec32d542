"""Triggers one shot, and knows its announcement from an earlier stop's late one."""

from collections.abc import Callable
from dataclasses import dataclass

from edge.clock import station_s
from edge.frames.feed import CaptureError, NotOfferedError
from edge.frames.payload import Payload
from edge.frames.reports import Reports
from edge.link.connection import Inbox
from edge.link.mavlink import Address, Message, mav
from edge.link.triggers import Report
from edge.records import Exposure

_NUDGE_S = 1.0
_TICK_S = 0.02
_ANSWERS = (mav.MAV_RESULT_ACCEPTED, mav.MAV_RESULT_IN_PROGRESS)


@dataclass
class Shot:
    """One stop's attempt at a photo."""

    camera: Address
    sent_s: float
    count_before: int | None
    triggers: int = 0
    accepted: bool = False
    asked_again: bool = False
    announcement: Report | None = None
    trigger_report: Report | None = None

    def note(self, report: Report) -> None:
        if report.sender == self.camera:
            self.announcement = report
        if report.from_autopilot:
            self.trigger_report = report

    def exposure(self, before_s: float) -> Exposure:
        """The best report's or, without one, the middle of the time in which it must lie."""
        report = self.trigger_report or self.announcement
        if report and self.triggers == 1 and report.exposure:
            return report.exposure
        return Exposure((self.sent_s + before_s) / 2, (before_s - self.sent_s) / 2)


class Shutter:
    def __init__(self, payload: Payload, reports: Reports) -> None:
        self._link = payload.link
        self._camera = payload.camera
        self._timeout_s = payload.settings.capture_timeout_s
        self._reports = reports
        self._serial = 0
        self._unsettled: Shot | None = None
        self._settled_s = 0.0

    def shoot(self, *, announced: bool) -> Shot:
        """Returns when the shot is announced or, if that is not needed, once it is accepted."""
        camera = self._camera.find()
        if camera is None:
            raise CaptureError("no aircraft has been heard yet")
        is_stale = self._settle(camera) if announced else lambda _: False
        status = self._camera.capture_status()
        self._reports.drain()
        shot = Shot(camera, station_s(), status.image_count if status else None)
        # A camera may ignore the number that it had last, perhaps from our previous run.
        self._serial = max(self._serial, shot.count_before or 0) + 1
        with self._link.listen("COMMAND_ACK") as acks:
            self._trigger(shot)
            nudged_s = shot.sent_s
            while station_s() < shot.sent_s + self._timeout_s and not self._link.closed.is_set():
                report = self._reports.next(_TICK_S)
                if report and report.at_s >= shot.sent_s and not is_stale(report):
                    shot.note(report)
                if shot.announcement and shot.announcement.failed:
                    raise CaptureError("the camera reports that the shot failed; check its card")
                if shot.announcement is None:
                    self._read_acks(shot, acks)
                if shot.announcement or (shot.accepted and not announced):
                    if shot.triggers > 1:  # Some cameras shoot for each, whatever its number.
                        self._expect_more(shot, station_s() - shot.sent_s)
                    return shot
                if station_s() > nudged_s + _NUDGE_S:
                    self._nudge(shot)
                    nudged_s = station_s()
        self._expect_more(shot, 2 * self._timeout_s)
        silent = "announced no photo" if shot.accepted else "did not accept the trigger"
        raise CaptureError(f"the camera {silent} within {self._timeout_s:g} s")

    def _expect_more(self, shot: Shot, within_s: float) -> None:
        self._unsettled, self._settled_s = shot, station_s() + within_s

    def _settle(self, camera: Address) -> Callable[[Report], bool]:
        """Waits out the last stop's unanswered triggers. Gives a test for their announcements."""
        last, self._unsettled = self._unsettled, None
        if last is None:
            return lambda _: False
        owed = last.triggers - (last.announcement is not None)
        while True:
            status = self._camera.capture_status()
            owed -= sum(report.sender == camera for report in self._reports.drain())
            all_taken = (taken := _taken_since(last, status)) is not None and taken >= last.triggers
            if owed <= 0 or all_taken or station_s() > self._settled_s:
                break
            if self._link.closed.wait(0.2):
                break
        newest = self._reports.newest.get(camera)
        unheard = range(newest.index + 1 if newest else 0, status.image_count if status else 0)
        now_s = status.time_boot_ms / 1000 if status else 0.0
        return lambda report: (
            report.sender == camera
            and (report.index in unheard or (report.boot_s or now_s) < now_s)
        )

    def _trigger(self, shot: Shot) -> None:
        params = (0, 0, 1, self._serial, 0, 0, 0)
        if (command := self._command(shot)) == mav.MAV_CMD_DO_DIGICAM_CONTROL:
            params = (0, 0, 0, 0, 1, 0, 0)
        self._link.send(
            mav.MAVLink_command_long_message(*shot.camera, command, shot.triggers % 256, *params)
        )
        shot.triggers += 1
        shot.accepted = shot.asked_again = False

    def _command(self, shot: Shot) -> int:
        """PX4 does not take the camera protocol's trigger, and both autopilots take the old one."""
        wired = shot.camera == self._link.autopilot
        return int(mav.MAV_CMD_DO_DIGICAM_CONTROL if wired else mav.MAV_CMD_IMAGE_START_CAPTURE)

    def _read_acks(self, shot: Shot, acks: Inbox) -> None:
        while ack := acks.get(0.0, lambda ack: ack.sender == shot.camera):
            message = ack.message
            ours = message.target_system in (0, self._link.address.system)
            if not ours or message.command != self._command(shot):
                continue
            if message.result in _ANSWERS:
                shot.accepted = True
            elif message.result == mav.MAV_RESULT_UNSUPPORTED:
                raise NotOfferedError("the camera does not take photos on command")
            elif message.result != mav.MAV_RESULT_TEMPORARILY_REJECTED and shot.triggers == 1:
                # A refused resend may only mean that the camera is busy with the first.
                raise CaptureError(
                    "the camera refused the trigger; check that it has a card and is in photo mode"
                )

    def _nudge(self, shot: Shot) -> None:
        """After a silence: resend, or ask for a lost announcement, or shoot again."""
        taken = _taken_since(shot, self._camera.capture_status())
        if taken and not shot.asked_again:
            shot.asked_again = True
            self._camera.announce_again((shot.count_before or 0) + taken - 1)
        elif not taken and not shot.accepted:
            self._trigger(shot)
        elif taken or (shot.triggers == 1 and station_s() > shot.sent_s + self._timeout_s / 2):
            self._serial += 1
            self._trigger(shot)


def _taken_since(shot: Shot, status: Message | None) -> int | None:
    """How many photos were finished since the trigger. None while busy, or if it is not told."""
    if status is None or shot.count_before is None or status.image_status in (1, 3):
        return None
    return max(0, int(status.image_count) - shot.count_before)
