"""Stills if the camera's files can be fetched, else its video. Only a first shot can tell."""

import contextlib
import logging

from edge.frames.feed import CaptureError, Feed, NotOfferedError
from edge.frames.stills import AnnouncedStills
from edge.frames.video.frames import VideoFrames
from edge.records import Frame, Lens

log = logging.getLogger(__name__)

_FAILURES_BEFORE_VIDEO = 3


class StillsOrVideo:
    def __init__(self, stills: AnnouncedStills, video: VideoFrames) -> None:
        self._stills = stills
        self._video = video
        self._chosen: Feed | None = None
        self._failures = 0

    def lens(self) -> Lens | None:
        if self._chosen:
            return self._chosen.lens()
        return self._stills.lens() or self._video.lens()

    def capture(self) -> Frame:
        if self._chosen:
            return self._chosen.capture()
        try:
            frame = self._stills.capture()
        except CaptureError as error:
            self._fall_back(error)
            return self._video.capture()
        self._keep_to_stills()
        return frame

    def poll(self, timeout_s: float) -> Frame | None:
        """Until somebody takes a photo, the video is all that there is."""
        if self._chosen:
            return self._chosen.poll(timeout_s)
        try:
            frame = self._stills.poll(timeout_s / 2)
        except CaptureError as error:
            self._fall_back(error)
            return None
        if frame:
            self._keep_to_stills()
            return frame
        with contextlib.suppress(NotOfferedError):
            return self._video.poll(timeout_s / 2)
        return None

    def close(self) -> None:
        self._stills.close()
        self._video.close()

    def _keep_to_stills(self) -> None:
        self._chosen = self._stills
        self._video.close()

    def _fall_back(self, error: CaptureError) -> None:
        """Raises the error, unless it rules out stills and there is a stream to turn to."""
        self._failures += 1
        if self._failures < _FAILURES_BEFORE_VIDEO and not isinstance(error, NotOfferedError):
            raise error
        try:
            stream = self._video.start().stream
        except NotOfferedError as no_video:
            raise CaptureError(f"{error}; also, {no_video}") from error
        log.warning("Using the video at %s, because %s.", stream, error)
        self._chosen = self._video
