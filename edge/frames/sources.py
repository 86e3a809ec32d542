"""The one way in to live frames, whatever the camera."""

from contextlib import ExitStack

from edge.frames.auto import StillsOrVideo
from edge.frames.feed import CaptureError, Feed
from edge.frames.listed import ListedStills
from edge.frames.listings import Folder, Gremsy, Siyi
from edge.frames.payload import Payload
from edge.frames.reports import Reports
from edge.frames.stills import AnnouncedStills
from edge.frames.transmission import TransmittedPictures
from edge.frames.video.frames import VideoFrames
from edge.link.connection import Link
from edge.records import Frame, Lens
from edge.settings.station import Settings

__all__ = ["CaptureError", "FrameSource", "open_source"]


class FrameSource:
    """For one thread. Each method may block for a bounded time, and ends when the link closes."""

    def __init__(self, payload: Payload, feed: Feed, resources: ExitStack) -> None:
        self._payload = payload
        self._feed = feed
        self._resources = resources

    def lens(self) -> Lens | None:
        """The lens at the zoom that we set, where it is known. Sets that zoom if need be."""
        self._payload.zoom_once()
        return self._feed.lens()

    def aim(self) -> None:
        """Point down, zoom and focus, as far as the mount and the camera allow."""
        self._payload.aim()

    def capture(self) -> Frame:
        """A frame exposed during this call, with the gimbal down. Raises CaptureError."""
        self._payload.require_down()
        return self._feed.capture()

    def poll(self, timeout_s: float) -> Frame | None:
        """The next frame that others triggered. After a CaptureError, go on polling."""
        return self._feed.poll(timeout_s)

    def close(self) -> None:
        self._feed.close()
        self._resources.close()


def open_source(link: Link, settings: Settings) -> FrameSource:
    """Starts listening for shots at once, and waits for nothing."""
    resources = ExitStack()
    payload = Payload(link, settings, resources)
    return FrameSource(payload, _open_feed(payload, resources), resources)


def _open_feed(payload: Payload, resources: ExitStack) -> Feed:
    settings = payload.settings
    source = settings.source
    if source == "video" or (source == "auto" and settings.video_url):
        return VideoFrames(payload)
    if source == "transmission":
        return TransmittedPictures(payload, resources)
    reports = Reports(payload.link, resources)
    if source in ("siyi", "gremsy"):
        return ListedStills(payload, reports, (Siyi if source == "siyi" else Gremsy)(payload))
    if source in ("auto", "folder") and settings.folder:
        return ListedStills(payload, reports, Folder(settings.folder, settings.max_file_bytes))
    stills = AnnouncedStills(payload, reports)
    return stills if source == "stills" else StillsOrVideo(stills, VideoFrames(payload))
