"""Photos of findings, each named by the SHA-256 of its bytes."""

import hashlib
import os
import secrets
from pathlib import Path


def keep_photo(state_dir: Path, photo: bytes) -> str:
    """Put a photo on the disk, whole or not at all. Returns its path within the state folder."""
    digest = hashlib.sha256(photo).hexdigest()
    name = Path("photos", digest[:2], digest)
    path = state_dir / name
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{secrets.token_hex(4)}.partial")
    try:
        partial.write_bytes(photo)
        _sync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    # A name survives a power cut only once the folder that lists it is synced too.
    for folder in name.parents:
        _sync(state_dir / folder)
    return str(name)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
