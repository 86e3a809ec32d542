"""One labelled photo."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from edge.errors import UserError
from edge.vision.images import Image, UnreadableImage, decode_image
from edge.vision.tiles import resized

Split = Literal["train", "val", "test"]

_LONGEST_SIDE_PX = 768


@dataclass(frozen=True)
class Photo:
    path: Path
    source: str
    labels: tuple[str, ...]
    """Any of these is a right answer. The first is the folder's own label."""
    split: Split | None


@lru_cache(maxsize=1024)
def read_photo(path: Path) -> Image:
    try:
        rgb = decode_image(path.read_bytes(), upright=True)
    except (OSError, UnreadableImage) as error:
        raise UserError(f"Cannot train on {path}: {error}. Remove or replace it.") from error
    height, width = rgb.shape[:2]
    scale = min(1, _LONGEST_SIDE_PX / max(height, width))
    return resized(rgb, max(1, round(width * scale)), max(1, round(height * scale)))
