"""Finds the aircraft's camera, and asks it things by the camera protocol."""

from edge.clock import station_s
from edge.link.commands import request_message, send_command
from edge.link.connection import Link
from edge.link.mavlink import Address, Message, mav

_HEARTBEAT_WAIT_S = 2.5
_ASK_AGAIN_S = 30.0
_QUICK_ANSWER_S = 0.4
_MAX_MISSES = 2
_SELDOM_S = 120.0
_ZOOM_S = 8.0
_ZOOM_TOLERANCE_PERCENT = 3.0


class Camera:
    """A camera component or, where there is none, the autopilot that a camera is wired to."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._component: Address | None = None
        self._patience_s: float | None = None
        self._information: dict[Address, Message] = {}
        self._asked_s: dict[Address, float] = {}
        self._misses_s: dict[tuple[Address, str], list[float]] = {}
        self._answered: set[tuple[Address, str]] = set()

    def find(self) -> Address | None:
        link = self._link
        while link.autopilot and self._component is None:
            self._component = min(
                (
                    address
                    for address, heartbeat in link.components().items()
                    if heartbeat.type == mav.MAV_TYPE_CAMERA
                    or mav.MAV_COMP_ID_CAMERA <= address.component <= mav.MAV_COMP_ID_CAMERA6
                ),
                default=None,
            )
            # A camera's first heartbeat may come a second or two after the autopilot's.
            self._patience_s = self._patience_s or station_s() + _HEARTBEAT_WAIT_S
            if self._component or station_s() > self._patience_s or link.closed.wait(0.02):
                break
        return self._component or link.autopilot

    @property
    def is_component(self) -> bool:
        return self.find() != self._link.autopilot

    def information(self) -> Message | None:
        """CAMERA_INFORMATION as it was last given."""
        address = self.find()
        if address is None:
            return None
        asked_s = self._asked_s.get(address, 0.0)
        if address not in self._information and station_s() > asked_s + _ASK_AGAIN_S:
            reply = request_message(
                self._link,
                address,
                "CAMERA_INFORMATION",
                old_command=mav.MAV_CMD_REQUEST_CAMERA_INFORMATION,
            )
            self._asked_s[address] = station_s()
            if reply:
                self._information[address] = reply.message
        return self._information.get(address)

    def refresh_information(self) -> None:
        """Some zoom cameras give their present focal length."""
        if self.lacks(mav.CAMERA_CAP_FLAGS_HAS_BASIC_ZOOM) or not self.is_component:
            return
        information = self._ask("CAMERA_INFORMATION", mav.MAV_CMD_REQUEST_CAMERA_INFORMATION)
        if information and self._component:
            self._information[self._component] = information

    def lacks(self, capability: int) -> bool:
        """Some cameras leave all the flags at 0, which says nothing."""
        information = self.information()
        return bool(information and information.flags and not information.flags & capability)

    def capture_status(self) -> Message | None:
        if not self.is_component:
            return None
        return self._ask("CAMERA_CAPTURE_STATUS", mav.MAV_CMD_REQUEST_CAMERA_CAPTURE_STATUS)

    def present_hfov_deg(self) -> float | None:
        """An autopilot is not asked: ArduPilot repeats a parameter, whatever the zoom."""
        status = self._ask("CAMERA_FOV_STATUS") if self.is_component else None
        return float(status.hfov) if status and 0 < status.hfov < 180 else None

    def streams(self) -> list[Message]:
        address = self.find()
        if address is None:
            return []
        with self._link.listen("VIDEO_STREAM_INFORMATION") as replies:
            first = self._ask(
                "VIDEO_STREAM_INFORMATION", mav.MAV_CMD_REQUEST_VIDEO_STREAM_INFORMATION, 1.0
            )
            streams = {first.stream_id: first} if first else {}
            while first and len(streams) < first.count:
                reply = replies.get(_QUICK_ANSWER_S, lambda reply: reply.sender == address)
                if reply is None:
                    break
                streams[reply.message.stream_id] = reply.message
        return list(streams.values())

    def start_stream(self, stream_id: int) -> None:
        self._command(mav.MAV_CMD_VIDEO_START_STREAMING, stream_id)

    def announce_again(self, index: int) -> None:
        """Many cameras refuse, so nobody waits for the answer."""
        if address := self.find():
            request = (mav.MAVLINK_MSG_ID_CAMERA_IMAGE_CAPTURED, index)
            send_command(
                self._link,
                address,
                mav.MAV_CMD_REQUEST_MESSAGE,
                *request,
                timeout_s=_QUICK_ANSWER_S,
                tries=2,
            )

    def zoom(self, percent: float) -> bool:
        """Whether the lens got there, as far as the camera tells."""
        if not self._command(mav.MAV_CMD_SET_CAMERA_ZOOM, mav.ZOOM_TYPE_RANGE, percent):
            return False
        deadline_s = station_s() + _ZOOM_S
        while station_s() < deadline_s:
            settings = self._ask("CAMERA_SETTINGS", mav.MAV_CMD_REQUEST_CAMERA_SETTINGS)
            # An unknown level is NaN, which is not off either.
            if not (settings and abs(settings.zoomLevel - percent) > _ZOOM_TOLERANCE_PERCENT):
                return True
            if self._link.closed.wait(0.1):
                break
        return False

    def focus(self) -> None:
        if not self.lacks(mav.CAMERA_CAP_FLAGS_HAS_BASIC_FOCUS):
            self._command(mav.MAV_CMD_SET_CAMERA_FOCUS, mav.FOCUS_TYPE_AUTO)

    def _command(self, command: int, *params: float) -> bool:
        address = self.find()
        if address is None:
            return False
        result = send_command(
            self._link, address, command, *params, timeout_s=_QUICK_ANSWER_S, tries=5
        )
        return bool(result == mav.MAV_RESULT_ACCEPTED)

    def _ask(
        self, kind: str, old_command: int | None = None, timeout_s: float = _QUICK_ANSWER_S
    ) -> Message | None:
        """Seldom asks for a message that the camera has never given, to spare each stop a wait."""
        address = self.find()
        if address is None:
            return None
        key = address, kind
        misses_s = [s for s in self._misses_s.get(key, []) if s > station_s() - _SELDOM_S]
        if key not in self._answered and len(misses_s) >= _MAX_MISSES:
            return None
        reply = request_message(
            self._link, address, kind, old_command=old_command, timeout_s=timeout_s
        )
        if reply is None:
            self._misses_s[key] = [*misses_s, station_s()]
            return None
        self._answered.add(key)
        return reply.message
