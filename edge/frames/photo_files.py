"""What a photo's own bytes say: whether they are all there, and when it was taken."""

import io
from datetime import datetime, timezone

from PIL import ExifTags, Image

from edge.frames.pairing import Stamp

SUFFIXES = (".jpg", ".jpeg", ".png")

_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)
_WHOLE_SECOND_TOLERANCE_S = 1.2
_SUBSECOND_TOLERANCE_S = 0.4


def is_whole(content: bytes) -> bool:
    """Looks for the end marker beyond the header, since a thumbnail in there has one too."""
    stream = io.BytesIO(content)
    try:
        kind = Image.open(stream, formats=("JPEG", "PNG")).format
    except _UNREADABLE:
        return False
    return content.find(b"IEND\xaeB`\x82" if kind == "PNG" else b"\xff\xd9", stream.tell()) >= 0


def read_stamp(content: bytes) -> Stamp | None:
    try:
        tags = Image.open(io.BytesIO(content)).getexif().get_ifd(ExifTags.IFD.Exif)
        text = str(tags.get(ExifTags.Base.DateTimeOriginal)).strip("\0 ")
        taken = datetime.strptime(text, "%Y:%m:%d %H:%M:%S").replace(tzinfo=timezone.utc)
    except _UNREADABLE:
        return None
    digits = str(tags.get(ExifTags.Base.SubsecTimeOriginal)).strip("\0 ")
    # Some cameras write 00 for every photo.
    if digits.isdecimal() and int(digits):
        return Stamp(taken.timestamp() + float(f"0.{digits}"), _SUBSECOND_TOLERANCE_S)
    return Stamp(taken.timestamp(), _WHOLE_SECOND_TOLERANCE_S)
