"""Places where photos turn up unannounced: a folder, and the makers' file servers."""

import html
import json
import os
import re
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import quote, unquote, urlencode, urlsplit

from edge.frames.download import Http
from edge.frames.feed import CaptureError
from edge.frames.payload import Payload


class Listing(Protocol):
    def paths(self) -> set[str]: ...

    def read(self, path: str) -> bytes: ...

    def close(self) -> None: ...


class Folder:
    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder = folder
        self._max_bytes = max_bytes

    def paths(self) -> set[str]:
        if not self._folder.is_dir():
            raise CaptureError(f"camera.folder {self._folder} is not a folder; create or mount it")
        found = set()
        for parent, folders, names in os.walk(self._folder):
            folders[:] = [name for name in folders if not name.startswith(".")]
            found.update([f"{parent}/{name}" for name in names])
        return found

    def read(self, path: str) -> bytes:
        file = Path(path)
        try:
            if file.is_symlink() or not file.is_file():
                raise CaptureError(f"{file.name!r} is not a plain file")
            if file.stat().st_size > self._max_bytes:
                raise CaptureError(f"{file.name!r} exceeds camera.max_file_mb")
            return file.read_bytes()
        except OSError as error:
            raise CaptureError(f"cannot read {file.name!r}: {error.strerror}") from error

    def close(self) -> None:
        pass


class _Server:
    _port: int

    def __init__(self, payload: Payload) -> None:
        self._payload = payload
        self._http = Http(payload.settings, payload.link.closed)

    def close(self) -> None:
        self._http.close()

    def _get(self, target: str) -> bytes:
        host = self._payload.host()
        port = self._payload.settings.http_port or self._port
        return self._http.get(f"http://{host}:{port}/{target}", host)


class Siyi(_Server):
    """As used by ArduPilot's Tools/cameras_gimbals/siyi-download."""

    _port = 82

    def paths(self) -> set[str]:
        try:
            return {
                # The camera writes its factory address into each URL, whatever its real one is.
                unquote(urlsplit(entry["url"]).path)
                for folder in self._call("getdirectories")["directories"]
                for entry in self._call("getmedialist", path=folder["path"], start=0, count=9999)[
                    "list"
                ]
            }
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise CaptureError("the SIYI camera gave no list of photos; check its card") from error

    def read(self, path: str) -> bytes:
        return self._get(quote(path.lstrip("/")))

    def _call(self, name: str, **query: object) -> Any:
        arguments = urlencode({"media_type": 0, **query})
        answer = json.loads(self._get(f"cgi-bin/media.cgi/api/v1/{name}?{arguments}"))
        return answer["data"] if answer["success"] else {}


class Gremsy(_Server):
    """As used by payload_download_media_files in Gremsy's PayloadSdk."""

    _port = 8000

    def paths(self) -> set[str]:
        # The page names each file only in its delete link, which must never be followed.
        page = self._get("list-file").decode(errors="replace")
        links = re.findall(r'<a href="/delete/([^"]+)" class="delete-link"', page)
        return {unquote(html.unescape(link)).rpartition("/")[2] for link in links}

    def read(self, path: str) -> bytes:
        return self._get(f"download/{quote(path, safe='')}")
