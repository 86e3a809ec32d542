"""What every way of getting pixels from the aircraft has in common."""

import re
from typing import Protocol

from edge.records import Frame, Lens


class CaptureError(Exception):
    """One frame was lost. The message says why, for the technician."""


class NotOfferedError(CaptureError):
    """The camera does not give frames in this way at all."""


class Feed(Protocol):
    def lens(self) -> Lens | None:
        """The lens of the frames to come, where it is known."""

    def capture(self) -> Frame:
        """A frame that was exposed during this call."""

    def poll(self, timeout_s: float) -> Frame | None:
        """The next frame that came unasked. After a CaptureError the feed goes on."""

    def close(self) -> None: ...


def safe_name(path: str) -> str:
    """The last part of a camera's path, cut down to what is harmless in any file system."""
    name = re.split(r"[/\\]", path)[-1]
    return re.sub(r"[^A-Za-z0-9_.-]", "_", name)[-100:].lstrip(".-") or "photo.jpg"
