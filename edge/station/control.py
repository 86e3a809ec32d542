"""How `cropscout survey` reaches the daemon: a line of JSON each way, on a Unix socket.

The socket lies in the state folder, so whoever may write there may start a survey.
"""

import contextlib
import json
import logging
import os
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from edge.errors import UserError

log = logging.getLogger(__name__)

_SOCKET = "control.sock"
_MAX_REQUEST_BYTES = 65536

Reply = dict[str, Any]


def ask(state_dir: Path, action: str, **options: Any) -> Reply:
    try:
        with _address(state_dir) as address, socket.socket(socket.AF_UNIX) as connection:
            connection.connect(address)
            connection.sendall(json.dumps([action, options]).encode() + b"\n")
            with connection.makefile("rb") as replies:
                line = replies.readline()
    except PermissionError as error:
        raise UserError(
            f"You may not control the station in {state_dir}. Join its group, cropscout."
        ) from error
    except OSError as error:
        raise UserError(
            f"No station is running in {state_dir}. Start `cropscout run`, or give its --state."
        ) from error
    if not line:
        raise UserError("The station did not answer. Look in its log.")
    reply: Reply = json.loads(line)
    if "error" in reply:
        raise UserError(reply["error"])
    return reply


@contextlib.contextmanager
def serve(state_dir: Path, actions: dict[str, Callable[..., Reply]]) -> Iterator[None]:
    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            action, options = json.loads(self.rfile.readline(_MAX_REQUEST_BYTES))
            try:
                reply = actions[action](**options)
            except UserError as error:
                reply = {"error": str(error)}
            with contextlib.suppress(BrokenPipeError):
                self.wfile.write(json.dumps(reply).encode() + b"\n")

    path = state_dir / _SOCKET
    path.unlink(missing_ok=True)
    # Each request has a thread, so that `pause` never waits behind a slow `start`.
    with _address(state_dir) as address:
        server = socketserver.ThreadingUnixStreamServer(address, Handler, bind_and_activate=False)
        server.server_bind()
    path.chmod(0o660)
    server.server_activate()
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=(0.1,), name="control", daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
        path.unlink(missing_ok=True)


@contextlib.contextmanager
def _address(state_dir: Path) -> Iterator[str]:
    """A socket's address holds only 107 bytes, so name the folder by its descriptor."""
    folder = os.open(state_dir, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{_SOCKET}"
    finally:
        os.close(folder)
