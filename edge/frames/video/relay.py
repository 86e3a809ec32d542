"""Keeps FFmpeg's RTSP client on one server. It follows redirects, and has no option not to."""

import contextlib
import select
import socket
import threading
from collections.abc import Iterator

_REDIRECT = b"location:"
_WAIT_S = 0.1


@contextlib.contextmanager
def relay(host: str, port: int, timeout_s: float, stop: threading.Event) -> Iterator[int]:
    """A loopback port for one connection to the server. It is cut at a redirect, or on `stop`."""
    done = threading.Event()

    def serve() -> None:
        with contextlib.suppress(OSError), listener.accept()[0] as client:
            tail = b""
            while not (stop.is_set() or done.is_set()):
                for ready in select.select([client, server], [], [], _WAIT_S)[0]:
                    if not (data := ready.recv(1 << 16)):
                        return
                    if ready is server:
                        # FFmpeg ignores carriage returns, even inside a header's name.
                        tail = tail[-len(_REDIRECT) :] + data.replace(b"\r", b"").lower()
                        if _REDIRECT in tail:
                            return
                    (client if ready is server else server).sendall(data)

    with (
        socket.create_connection((host, port), timeout_s) as server,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        listener.settimeout(timeout_s)
        thread = threading.Thread(target=serve, name="rtsp-relay", daemon=True)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            done.set()
            thread.join(timeout_s)
