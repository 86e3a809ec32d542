"""Finds the photos on a card."""

import os
from pathlib import Path

from edge.errors import UserError

# The dot covers the "._" twins that macOS leaves beside every photo, and its trash.
_HIDDEN = (".", "__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found")


def find_photos(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Every photo in and below a folder, in order of name."""

    def refuse(error: OSError) -> None:
        raise UserError(
            f"Cannot read {error.filename}: {error.strerror}. Give a folder of photos."
        ) from error

    photos = []
    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(_HIDDEN)]
        photos += [
            Path(parent, name)
            for name in files
            if name.lower().endswith(suffixes) and not name.startswith(_HIDDEN)
        ]
    if not photos:
        raise UserError(
            f"{folder} holds no photos. Give a folder with {', '.join(suffixes)} files; "
            "raw files must be converted first."
        )
    return sorted(photos)
