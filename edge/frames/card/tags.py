"""A photo's EXIF and XMP, under one set of names."""

from __future__ import annotations

import contextlib
import io
import math
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import PIL.Image
from defusedxml import ElementTree
from PIL.ExifTags import GPSTAGS, IFD, TAGS

_FORMATS = ("JPEG", "TIFF", "PNG", "WEBP")
_GDAL_METADATA = 42112
_GDAL_NAMES = {"PixelXDimension": "ExifImageWidth", "PixelYDimension": "ExifImageHeight"}
_MAKERS = {"drone-dji": "dji", "drone-parrot": "parrot", "sensefly": "sensefly", "camera": "camera"}
"""A word in an XMP namespace, and our prefix for its tags. "camera" is Pix4D's, used by many."""
_DATE = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d):(\d\d):(\d\d)")


@dataclass(frozen=True)
class Tags:
    """EXIF by name, such as "FocalLength", and XMP with a prefix, such as "dji:RtkFlag"."""

    values: dict[str, Any] = field(default_factory=dict)
    size: tuple[int, int] | None = None
    """The picture's real size, which the tags of a shrunk photo do not give."""

    def text(self, name: str) -> str:
        return str(self.values.get(name, "")).strip("\0 ")

    def numbers(self, name: str) -> list[float]:
        """Empty unless the tag is there and all of it is finite."""
        value = self.values.get(name, ())
        if isinstance(value, str):
            value = re.findall(r"[^\s(),]+", value)
        try:
            numbers = [
                _number(part) for part in (value if isinstance(value, list | tuple) else [value])
            ]
        except (ValueError, TypeError, ZeroDivisionError):
            return []
        return numbers if all(map(math.isfinite, numbers)) else []

    def number(self, *names: str) -> float | None:
        """The first of these tags that holds one number."""
        found = (self.numbers(name) for name in names)
        return next((numbers[0] for numbers in found if len(numbers) == 1), None)

    def date(self, name: str) -> datetime | None:
        """What a clock read, as if it were set to UTC."""
        if match := _DATE.match(self.text(name)):
            year, month, day, hour, minute, second = map(int, match.groups())
            with contextlib.suppress(ValueError):  # An unset clock writes zeros.
                if 1980 <= year < 2200:
                    return datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc)
        return None


def read_tags(photo: Path | bytes) -> Tags:
    """As many tags as can be read. A photo with damaged tags may still show disease."""
    values: dict[str, Any] = {}
    size = None
    source = io.BytesIO(photo) if isinstance(photo, bytes) else photo
    # Pillow and the XML parser raise errors of many kinds on damaged input.
    with contextlib.suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with PIL.Image.open(source, formats=_FORMATS) as image:
            size = image.size
            for read in (_exif, _xmp):
                with contextlib.suppress(Exception):
                    values.update(read(image))
    return Tags(values, size)


def _number(part: Any) -> float:
    if isinstance(part, str) and "/" in part:
        above, below = part.split("/")
        return float(above) / float(below)
    return float(part)


def _exif(image: PIL.Image.Image) -> Iterator[tuple[str, Any]]:
    exif = image.getexif()
    for names, directory in ((TAGS, exif.get_ifd(IFD.Exif)), (GPSTAGS, exif.get_ifd(IFD.GPSInfo))):
        yield from ((names[tag], value) for tag, value in directory.items() if tag in names)
    # GDAL moves the EXIF of a photo that it converts into an XML tag of its own.
    for item in ElementTree.fromstring(exif.get(_GDAL_METADATA, "<none/>")):
        name = item.get("name", "").removeprefix("EXIF_")
        yield _GDAL_NAMES.get(name, name), item.text or ""


def _xmp(image: PIL.Image.Image) -> Iterator[tuple[str, str]]:
    packet = re.search(rb"<rdf:RDF.*</rdf:RDF>", image.info.get("xmp", b""), re.DOTALL)
    for element in ElementTree.fromstring(packet[0] if packet else "<none/>").iter():
        # DJI and Parrot write attributes, and senseFly elements.
        for key, value in (*element.attrib.items(), (element.tag, element.text or "")):
            namespace, _, name = key.rpartition("}")
            words = re.split(r"[{/]", namespace.lower())
            if prefix := next((_MAKERS[word] for word in words if word in _MAKERS), None):
                yield f"{prefix}:{name}", value
