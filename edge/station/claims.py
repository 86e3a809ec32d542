"""Keeps two programs on one state folder from doing the same job."""

import contextlib
import fcntl
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from edge.errors import UserError
from edge.settings.link import parse_address
from edge.settings.station import Settings


def sole_daemon(state_dir: Path) -> contextlib.AbstractContextManager[None]:
    return _claim(
        state_dir / "daemon.lock",
        f"A station is already running in {state_dir}. Stop it, or give another --state.",
    )


def sole_link(settings: Settings) -> contextlib.AbstractContextManager[None]:
    """A listener would share the station's camera, or take its port whenever it is reopened."""
    link = settings.link
    through_router = parse_address(link.address)[0] in ("tcp", "udpout")
    aircraft = f"{link.address} {link.vehicle_id if through_router else None}"
    return _claim(
        settings.state_dir / f"link-{hashlib.sha256(aircraft.encode()).hexdigest()[:12]}.lock",
        f"A station or listener already uses {link.address}. Stop it, or give --config a file "
        "with the other aircraft's own link.address.",
    )


@contextlib.contextmanager
def _claim(path: Path, refusal: str) -> Iterator[None]:
    # Read-only, since another member of the group may have made the file.
    lock = os.open(path, os.O_RDONLY | os.O_CREAT, 0o664)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(refusal) from None
        yield
    finally:
        os.close(lock)
