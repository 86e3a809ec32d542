"""Small pictures by MAVLink's image transmission protocol, which has no times and no resends."""

from contextlib import ExitStack
from dataclasses import dataclass, field

from edge.clock import station_s
from edge.frames.feed import CaptureError, NotOfferedError
from edge.frames.payload import Payload
from edge.link.mavlink import Received, mav
from edge.records import Exposure, Frame, Lens

_SUFFIXES = {
    mav.MAVLINK_DATA_STREAM_IMG_JPEG: "jpg",
    mav.MAVLINK_DATA_STREAM_IMG_PNG: "png",
    mav.MAVLINK_DATA_STREAM_IMG_BMP: "bmp",
}
_QUALITY = 90
_SILENCE_S = 2.0
_ERROR_S = 0.5


@dataclass
class _Picture:
    handshake: Received
    heard_s: float
    packets: int = 0
    content: bytearray = field(default_factory=bytearray)


class TransmittedPictures:
    def __init__(self, payload: Payload, resources: ExitStack) -> None:
        self._payload = payload
        self._link = payload.link
        self._inbox = resources.enter_context(
            self._link.listen("DATA_TRANSMISSION_HANDSHAKE", "ENCAPSULATED_DATA")
        )
        self._picture: _Picture | None = None
        self._count = 0

    def lens(self) -> Lens | None:
        return self._payload.lens()

    def capture(self) -> Frame:
        """Starts the stream for one picture, and stops it again."""
        while self._inbox.get(0.0):
            pass
        self._picture = None
        settings = self._payload.settings
        asked_s = station_s()
        problem = f"the camera sent no picture within {settings.capture_timeout_s:g} s"
        try:
            while not self._link.closed.is_set():
                limit_s = settings.download_timeout_s if self._picture else 0.0
                if station_s() > asked_s + settings.capture_timeout_s + limit_s:
                    break
                if self._picture is None:
                    self._request(_QUALITY)
                try:
                    frame = self.poll(min(_SILENCE_S, settings.capture_timeout_s))
                except NotOfferedError:
                    raise
                except CaptureError as error:
                    problem = str(error)
                else:
                    if frame:
                        return frame
        finally:
            self._request(0)
        raise CaptureError(problem)

    def poll(self, timeout_s: float) -> Frame | None:
        deadline_s = station_s() + timeout_s
        while not self._link.closed.is_set():
            received = self._inbox.get(min(deadline_s - station_s(), 0.1))
            autopilot = self._link.autopilot
            if received and autopilot and received.sender.system == autopilot.system:
                if received.kind == "DATA_TRANSMISSION_HANDSHAKE":
                    self._begin(received)
                elif frame := self._add(received):
                    return frame
            elif self._picture and station_s() > self._picture.heard_s + _SILENCE_S:
                self._picture = None
                raise CaptureError("the end of a transmitted picture was lost")
            if received is None and station_s() >= deadline_s:
                break
        return None

    def close(self) -> None:
        pass

    def _request(self, quality: int) -> None:
        """All zeros stop the stream."""
        self._link.send(mav.MAVLink_data_transmission_handshake_message(0, 0, 0, 0, 0, 0, quality))

    def _begin(self, handshake: Received) -> None:
        message = handshake.message
        if message.size == 0:
            return
        unfinished, self._picture = self._picture, None
        if message.type not in _SUFFIXES:
            raise NotOfferedError("the camera transmits grey pictures, which show no disease")
        if message.size > self._payload.settings.max_file_bytes:
            raise CaptureError("a transmitted picture exceeds camera.max_file_mb")
        self._picture = _Picture(handshake, handshake.at_s)
        if unfinished:
            raise CaptureError("the end of a transmitted picture was lost")

    def _add(self, chunk: Received) -> Frame | None:
        picture = self._picture
        if picture is None or chunk.sender != picture.handshake.sender:
            return None
        handshake, number = picture.handshake.message, chunk.message.seqnr
        data = bytes(chunk.message.data[: handshake.payload])
        if number == picture.packets - 1 and picture.content.endswith(data):
            return None
        if number != picture.packets:
            # Chunks carry no picture number, so one out of turn may be the next picture's.
            self._picture = None
            raise CaptureError("part of a transmitted picture was lost")
        picture.content += data
        picture.packets, picture.heard_s = number + 1, chunk.at_s
        if len(picture.content) < handshake.size:
            return None
        self._picture = None
        self._count += 1
        return Frame(
            f"transmitted-{self._count:06d}.{_SUFFIXES[handshake.type]}",
            bytes(picture.content[: handshake.size]),
            Exposure(picture.handshake.at_s, _ERROR_S),
            self.lens(),
        )
