"""A small picture of a finding, for dashboards."""

import io
from collections.abc import Iterable
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from edge.records import Box

LONGEST_SIDE_PX = 640
_BOX_COLOUR = (255, 0, 255)


def draw_snapshot(photo: Path, boxes: Iterable[Box]) -> bytes:
    """The boxes are in the sensor's pixels, so the picture is turned upright last."""
    with Image.open(photo) as original:
        longest_px = max(original.size)
        original.draft("RGB", (LONGEST_SIDE_PX, LONGEST_SIDE_PX))
        small = original.convert("RGB")
    small.thumbnail((LONGEST_SIDE_PX, LONGEST_SIDE_PX))
    scale = max(small.size) / longest_px
    pen = ImageDraw.Draw(small)
    for box in boxes:
        pen.rectangle([side * scale for side in box], outline=_BOX_COLOUR, width=3)
    jpeg = io.BytesIO()
    ImageOps.exif_transpose(small).save(jpeg, "JPEG", quality=80)
    return jpeg.getvalue()
