"""Fetches what a camera names, from that camera and from nowhere else."""

import re
import threading

import httpx

from edge.clock import station_s
from edge.frames.feed import CaptureError, NotOfferedError
from edge.frames.payload import Payload
from edge.link import ftp
from edge.link.mavlink import Address
from edge.settings.camera import CameraSettings

_FTP_URL = re.compile(
    r"(?:mftp|mavlinkftp)://(?:/?\[;?comp=(\d{1,3})\]|comp=(\d{1,3}):)?(.+)", re.I
)
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+:", re.I)
_SILENCE_S = 3.0


def require_camera_host(named: str | None, host: str) -> None:
    """Names are compared as written: resolving one would already contact somebody else."""
    if (named or "").lower() != host.lower():
        raise NotOfferedError(
            f"the camera names the host {named!r}, but is at {host}; "
            "if that address is the camera's own, set camera.host to it"
        )


class Http:
    def __init__(self, settings: CameraSettings, closed: threading.Event) -> None:
        self._settings = settings
        self._closed = closed
        self._client: httpx.Client | None = None

    def get(self, address: str, host: str) -> bytes:
        try:
            url = httpx.URL(address)
            require_camera_host(url.host, host)
            return self._read(url)
        except (httpx.HTTPError, httpx.InvalidURL, OverflowError, UnicodeError) as error:
            raise CaptureError(f"cannot download from {host}: {error}") from error

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _read(self, url: httpx.URL) -> bytes:
        # Made at first use, because loading the certificates is slow.
        self._client = self._client or httpx.Client(
            trust_env=False,
            follow_redirects=False,
            timeout=_SILENCE_S,
            headers={"Accept-Encoding": "identity"},
        )
        deadline_s = station_s() + self._settings.download_timeout_s
        content = bytearray()
        with self._client.stream("GET", url) as response:
            if response.status_code != httpx.codes.OK:
                raise CaptureError(f"the camera answered HTTP {response.status_code} for a file")
            stated = int(response.headers.get("Content-Length", 0))
            for chunk in response.iter_raw():
                content += chunk
                if max(stated, len(content)) > self._settings.max_file_bytes:
                    raise CaptureError("the camera's file exceeds camera.max_file_mb")
                if station_s() > deadline_s:
                    raise CaptureError("the download took longer than camera.download_timeout_s")
                if self._closed.is_set():
                    raise CaptureError("the station is stopping")
        return bytes(content)


def fetch(url: str, camera: Address, payload: Payload, http: Http) -> bytes:
    """A bare path is a path on the camera, never on the station."""
    if url.lower().startswith(("http://", "https://")):
        return http.get(url, payload.host())
    path = url
    if match := _FTP_URL.fullmatch(url):
        path = match[3]
        camera = camera._replace(component=int(match[1] or match[2] or camera.component))
    if not url or not 0 < camera.component < 256 or (not match and _SCHEME.match(url)):
        raise NotOfferedError(
            f"the camera offers no download of its photos (file_url is {url!r}); "
            "set camera.source to siyi, gremsy, folder or video"
        )
    limits = payload.settings.max_file_bytes, payload.settings.download_timeout_s
    try:
        return ftp.download(payload.link, camera, path, *limits)
    except ftp.FtpError as error:
        raise CaptureError(f"cannot download {path!r}: {error}") from error
