"""Settings of the camera and of how its frames arrive."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from edge.settings.section import Section, SettingsPath


class CameraSettings(Section):
    source: Literal["auto", "stills", "siyi", "gremsy", "folder", "transmission", "video"] = "auto"
    """Where frames come from. `auto` takes `folder` or `video_url` if one is set, else stills
    if the camera offers them for download, else the stream that it announces."""
    host: str | None = Field(None, pattern=r"^[A-Za-z0-9.-]+$")
    """The camera's IP address, the only one that its files and streams are fetched from.
    By default, the address that its MAVLink heartbeats come from."""
    http_port: int | None = Field(None, ge=1, le=65535)
    """The port of the `siyi` or `gremsy` file server, if it is not the maker's 82 or 8000."""
    folder: SettingsPath | None = None
    """The folder in which photos arrive."""
    file_pattern: str = "*"
    """Which names count in a folder or on a maker's file server, such as `*_EO.jpg`."""
    video_url: SecretStr | None = None
    """rtsp://HOST:PORT/PATH, or rtp://ADDRESS:PORT to listen on (0.0.0.0 is every address)."""
    video_codec: Literal["h264", "h265"] = "h264"
    """The codec of an RTP stream, where the camera does not name it."""
    video_latency_s: float = Field(0.3, ge=0, le=10)
    """The time from exposure until a video frame reaches the station."""
    video_interval_s: float = Field(1.0, gt=0)
    """The time between the video frames that are analysed in listen-only mode."""
    zoom_percent: float | None = Field(None, ge=0, le=100)
    """The zoom at each stop, from 0 (widest) to 100. By default it is left alone."""
    zoom_factor: float | None = Field(None, ge=1, le=200)
    """How many times longer the lens is at `zoom_percent` than at its widest, for a camera
    that does not report it."""
    autofocus: bool = True
    """Whether to ask the camera to focus at each stop."""
    capture_timeout_s: float = Field(10.0, gt=0, le=300)
    """The longest that a shot may take to be announced, or to appear as a file."""
    download_timeout_s: float = Field(60.0, gt=0, le=3600)
    """The longest that one photo may take to download."""
    max_file_mb: float = Field(64.0, gt=0, le=1024)
    """The largest photo that is fetched."""

    @property
    def max_file_bytes(self) -> int:
        return int(self.max_file_mb * 1e6)

    @field_validator("video_url")
    @classmethod
    def _known_stream(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            parts = urlsplit(url.get_secret_value())
            ports = {"rtsp": parts.port or 554, "rtp": parts.port}
            if not (parts.hostname and ports.get(parts.scheme)):
                raise ValueError("write rtsp://HOST:PORT/PATH or rtp://ADDRESS:PORT")
        return url

    @model_validator(mode="after")
    def _source_is_complete(self) -> "CameraSettings":
        if self.source == "folder" and self.folder is None:
            raise ValueError("source `folder` needs `folder`, the place where photos arrive")
        if self.source == "auto" and self.folder and self.video_url:
            raise ValueError("both `folder` and `video_url` are set, so choose one with `source`")
        if self.zoom_factor and self.zoom_percent is None:
            raise ValueError("`zoom_factor` describes the lens at `zoom_percent`, so set that too")
        return self
