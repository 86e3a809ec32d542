"""Turns a photo's bytes into pixels."""

import io
import os
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.typing import NDArray

Image = NDArray[np.uint8]
"""Height x width x RGB."""

MAX_PIXELS = 80_000_000
FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp")
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 1_000_000} megapixels"


class UnreadableImage(Exception):
    """The bytes are not a whole picture. The message says why."""


def decode_image(data: bytes, upright: bool = False) -> Image:
    """Pixels as the sensor gave them, which geotagging needs; `upright` obeys EXIF instead."""
    try:
        photo: PIL.Image.Image = PIL.Image.open(io.BytesIO(data), formats=FORMATS)
        if photo.width * photo.height > MAX_PIXELS:
            raise UnreadableImage(_TOO_LARGE)
        if upright:
            PIL.ImageOps.exif_transpose(photo, in_place=True)
        if photo.mode.startswith("I;16"):
            # Pillow's own conversion clips 16-bit values instead of scaling them.
            photo = PIL.Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
        return np.asarray(photo if photo.mode == "RGB" else photo.convert("RGB"))
    except PIL.UnidentifiedImageError:
        raise UnreadableImage("not a JPEG, PNG, TIFF, WebP or BMP picture") from None
    except PIL.Image.DecompressionBombError:
        raise UnreadableImage(_TOO_LARGE) from None
    except (OSError, ValueError, SyntaxError) as error:
        raise UnreadableImage(f"damaged or cut short ({error})") from None


def photos_under(folder: Path) -> list[Path]:
    """The picture files at any depth and through links, in order, without hidden ones."""
    photos: list[Path] = []
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        is_new = Path(parent).resolve() not in visited
        visited.add(Path(parent).resolve())
        folders[:] = sorted(name for name in folders if is_new and not name.startswith("."))
        photos += [Path(parent, name) for name in files if is_new and not name.startswith(".")]
    return sorted(path for path in photos if path.suffix.lower() in SUFFIXES)
