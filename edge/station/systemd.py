"""systemd's notification protocol."""

import os
import socket


def notify(state: str) -> None:
    """Does nothing outside a Type=notify service."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            abstract = address.startswith("@")
            manager.sendto(state.encode(), "\0" + address[1:] if abstract else address)
