"""Single frames of a video stream, dated by its latency."""

from datetime import datetime, timezone

import numpy as np

from edge.clock import station_s
from edge.frames.feed import CaptureError, NotOfferedError
from edge.frames.payload import Payload
from edge.frames.video.receiver import Picture, Receiver
from edge.frames.video.streams import Stream, announced_stream, colour_streams, configured_stream
from edge.geo.lens import lens_from_fov
from edge.link.mavlink import Message, mav
from edge.records import Exposure, Frame, Lens

_LATENCY_ERROR = 0.3
_LEAST_ERROR_S = 0.03
_ASK_AGAIN_S = 10.0


class VideoFrames:
    def __init__(self, payload: Payload) -> None:
        self._payload = payload
        self._settings = payload.settings
        self._error_s = max(_LEAST_ERROR_S, _LATENCY_ERROR * self._settings.video_latency_s)
        self._receiver: Receiver | None = None
        self._announced: Message | None = None
        self._size: tuple[int, int] | None = None
        self._polled_s = self._complained_s = 0.0

    def lens(self) -> Lens | None:
        try:
            stream = self.start().stream
        except CaptureError:
            return self._payload.lens()
        if stream.rotation_deg % 180:
            return None  # Nothing says which side the stated field of view spans.
        # The stream's field of view follows the zoom, so it cannot stand for the widest.
        if stream.hfov_deg and self._size and not self._settings.zoom_percent:
            return self._payload.lens(lens_from_fov(stream.hfov_deg, *self._size))
        return self._payload.lens()

    def capture(self) -> Frame:
        after_s = station_s() + self._settings.video_latency_s + 2 * self._error_s
        receiver = self.start()
        if receiver.problem and self._announced:
            self._payload.camera.start_stream(self._announced.stream_id)
        picture = self._wait(receiver, after_s, after_s + self._settings.capture_timeout_s)
        if picture is None:
            raise _no_video(receiver)
        return self._frame(picture, receiver.stream)

    def poll(self, timeout_s: float) -> Frame | None:
        deadline_s = station_s() + timeout_s
        may_complain = station_s() > self._complained_s + _ASK_AGAIN_S
        if self._receiver is None and not (may_complain and self._can_ask()):
            self._payload.link.closed.wait(timeout_s)
            return None
        try:
            receiver = self.start()
            after_s = self._polled_s + self._settings.video_interval_s
            if picture := self._wait(receiver, after_s, deadline_s):
                self._polled_s = picture.due_s
                return self._frame(picture, receiver.stream)
            if receiver.problem and may_complain:
                raise _no_video(receiver)
        except CaptureError:
            self._complained_s = station_s()
            raise
        return None

    def close(self) -> None:
        if self._receiver:
            self._receiver.close()
            self._receiver = None

    def start(self) -> Receiver:
        self._receiver = self._receiver or Receiver(self._find_stream())
        return self._receiver

    def _can_ask(self) -> bool:
        return bool(self._settings.video_url or self._payload.link.autopilot)

    def _find_stream(self) -> Stream:
        settings, camera = self._settings, self._payload.camera
        if settings.video_url:
            url = settings.video_url.get_secret_value()
            return configured_stream(url, settings.video_codec, settings.host)
        refusal = NotOfferedError("the camera announces no video stream; set camera.video_url")
        for message in colour_streams(camera.streams()):
            try:
                stream = announced_stream(message, self._payload.host(), settings.video_codec)
            except NotOfferedError as error:
                refusal = error
                continue
            if not message.flags & mav.VIDEO_STREAM_STATUS_FLAGS_RUNNING:
                camera.start_stream(message.stream_id)
            self._announced = message
            if message.resolution_h and message.resolution_v:
                self._size = message.resolution_h, message.resolution_v
            return stream
        raise refusal

    def _wait(self, receiver: Receiver, after_s: float, deadline_s: float) -> Picture | None:
        while not self._payload.link.closed.is_set():
            picture = receiver.newest(after_s, min(deadline_s - station_s(), 0.1))
            if picture or station_s() >= deadline_s:
                return picture
        return None

    def _frame(self, picture: Picture, stream: Stream) -> Frame:
        exposed_s = picture.due_s - self._settings.video_latency_s
        when = datetime.fromtimestamp(exposed_s, timezone.utc)
        self._size = picture.frame.width, picture.frame.height
        pixels = np.rot90(picture.frame.to_ndarray(format="rgb24"), -(stream.rotation_deg // 90))
        return Frame(
            f"video-{when:%Y%m%d-%H%M%S}-{when.microsecond // 1000:03d}.jpg",
            np.ascontiguousarray(pixels, np.uint8),
            Exposure(exposed_s, self._error_s),
            self.lens(),
        )


def _no_video(receiver: Receiver) -> CaptureError:
    return CaptureError(f"no video from {receiver.stream}: {receiver.problem or 'no new picture'}")
