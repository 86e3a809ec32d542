"""Keeps a stream open in the background, and holds its newest picture."""

import contextlib
import logging
import math
import threading
from dataclasses import dataclass

import av

from edge.clock import station_s
from edge.frames.video import decoding
from edge.frames.video.streams import Stream

log = logging.getLogger(__name__)

_RETRY_S = 0.5
_CATCH_UP_S = 0.5
_MAX_BACKLOG_S = 2.0
_CLOCK_DRIFT = 1e-3
_MAX_HARDWARE_FAILURES = 2


@dataclass(frozen=True)
class Picture:
    due_s: float
    """When it would have arrived, had nothing held it up."""
    frame: av.VideoFrame


class ArrivalClock:
    """Tells from a stream's own timestamps how long a stall or a busy decoder held a picture."""

    def __init__(self) -> None:
        self._offset_s = math.inf
        self._last_s = -math.inf

    def due_s(self, stream_s: float | None, arrived_s: float) -> float:
        if stream_s is None:
            return arrived_s
        step_s, self._last_s = stream_s - self._last_s, stream_s
        allowed_s = self._offset_s + _CLOCK_DRIFT * step_s if step_s > 0 else math.inf
        self._offset_s = min(allowed_s, arrived_s - stream_s)
        return stream_s + self._offset_s


class Receiver:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.problem: str | None = None
        self._newest: Picture | None = None
        self._changed = threading.Condition()
        self._stop = threading.Event()
        self._hardware_tries = 0
        self._thread = threading.Thread(target=self._run, name="video", daemon=True)
        self._thread.start()

    def newest(self, after_s: float, timeout_s: float) -> Picture | None:
        def fresh() -> Picture | None:
            return self._newest if self._newest and self._newest.due_s > after_s else None

        with self._changed:
            return self._changed.wait_for(fresh, timeout_s)

    def close(self) -> None:
        self._stop.set()
        self._thread.join(_RETRY_S)  # A read of a silent UDP port cannot be cut short.

    def _run(self) -> None:
        self._hardware_tries = _MAX_HARDWARE_FAILURES * decoding.has_jetson_decoder()
        while not self._stop.is_set():
            try:
                self._receive()
                problem = "the stream ended"
            except (OSError, av.FFmpegError) as error:
                # FFmpeg's full message has the URL in it, and so the password.
                problem = error.strerror or str(error)
            if self.problem is None and not self._stop.is_set():
                log.warning("No video from %s: %s. Still trying.", self.stream, problem)
            self.problem = problem
            self._stop.wait(_RETRY_S)

    def _receive(self) -> None:
        clock = ArrivalClock()
        trusted_s = None
        with decoding.connect(self.stream, self._stop) as container:
            hardware = self._hardware_tries > 0
            if hardware:
                self._hardware_tries -= 1
                frames = decoding.decode_with_gstreamer(container, decoding.JETSON_DECODER)
            else:
                frames = decoding.decode_in_software(container)
            with contextlib.closing(frames):
                for frame in frames:
                    now_s = station_s()
                    due_s = clock.due_s(None if frame.pts is None else frame.time, now_s)
                    if self._stop.is_set():
                        return
                    if now_s - due_s > _MAX_BACKLOG_S:
                        raise TimeoutError("the link or the decoder cannot keep up")
                    if hardware:
                        self._hardware_tries = _MAX_HARDWARE_FAILURES
                    # What piled up while connecting comes in a rush, and is older than it looks.
                    trusted_s = trusted_s or now_s + _CATCH_UP_S
                    if now_s > trusted_s:
                        with self._changed:
                            self._newest, self.problem = Picture(due_s, frame), None
                            self._changed.notify_all()
