"""What a file's or band's name says: the sensor, the band, the tile and the day."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, timedelta
from pathlib import PurePath

from edge.context.satellite.indices import INDICES

SENTINEL, MODIS = "sentinel-2", "modis"
MASKS = "scl", "state"
# Of two bands for one role, the first is preferred.
_SENTINEL_BANDS = {
    "blue": ["b0?2|blue"],
    "green": ["b0?3|green"],
    "red": ["b0?4|red(?![ _-]edge)"],
    "red_edge": [r"b0?5|red[ _-]?edge(?:[ _-]?1|(?![ _-]\d\b))"],
    "nir": ["b0?8|nir", "b0?8a|nir08"],
    "swir_1610": ["b11|swir16|swir1"],
    "scl": ["scl|scene.classification(.map)?"],
    **{index: [index] for index in INDICES},
}
_MODIS_BANDS = {1: "red", 2: "nir", 3: "blue", 4: "green", 5: "swir_1240", 6: "swir_1610"}
_OTHER_PRODUCTS = r"MSIL1C|[_-]L1C|(?<![A-Z])L[CETO]0[4-9]|HLS\.L30|Landsat"


def role_of(name: str, sensor: str) -> tuple[str, int] | None:
    """A band's role, and its rank among the bands that could fill it."""
    name = name.lower()
    if sensor == MODIS:
        if re.search(r"state_?(1km|500m)(?!_c)|state qa", name):
            return "state", 0
        if band := re.search(r"(?<![a-z])b(?:and)?[_ ]?0?([1-7])(?![\da-z]|_c\b)", name):
            return (_MODIS_BANDS[int(band[1])], 0) if int(band[1]) in _MODIS_BANDS else None
    found = [
        (match.start(), role, rank)
        for role, patterns in _SENTINEL_BANDS.items()
        for rank, pattern in enumerate(patterns)
        for match in re.finditer(rf"(?<![a-z\d])({pattern})(?![a-z\d])", name)
    ]
    return max(found)[1:] if found else None


def sensor_of(*texts: str) -> str:
    """By the first text that shows it, since one folder may hold both sensors' files."""
    for text in texts:
        if re.search(r"(?i)M[OY]D09|modis|sur_refl|state_1km", text):
            return MODIS
        if re.search(r"(?i:sentinel|(?<![a-z\d])s2|\.jp2)|T\d\d[A-Z]{3}_", text):
            return SENTINEL
    return SENTINEL


def other_product(text: str) -> str | None:
    """Their bands have the same names and other meanings."""
    match = re.search(_OTHER_PRODUCTS, text, re.IGNORECASE)
    return match[0].strip("_-") if match else None


def product_of(source: str) -> tuple[str, ...]:
    """What tells a day's products apart. One's bands must never meet another's, or its mask."""
    name = PurePath(source).name
    passes = re.findall(r"M[OY]D09", name) or re.findall(r"[^/]*\.SAFE(?=/.*IMG_DATA/)", source)
    return _tile_of(name) or _tile_of(source), *passes[-1:]


def _tile_of(text: str) -> str:
    match = re.search(r"(?<![A-Za-z\d])(?:T?(\d\d[A-Z]{3})|(h\d\dv\d\d))(?![A-Za-z\d])", text)
    return match[1] or match[2] if match else ""


def has_offset_baseline(text: str) -> bool:
    """From processing baseline 04.00, Sentinel-2 adds 1000 to every number."""
    return bool(re.search(r"_N0[4-9]\d\d_", text))


def day_of(text: str) -> date | None:
    """The first date, since a product's later one is when it was processed."""
    pattern = r"(?:A|doy)(20\d\d)(\d{3})(?:\d{6})?(?!\d)|(?<!\d)(20\d\d)([-_.]?)([01]\d)\4([0-3]\d)"
    for match in re.finditer(pattern, text):
        with suppress(ValueError):
            if match[1]:
                return date(int(match[1]), 1, 1) + timedelta(int(match[2]) - 1)
            return date(int(match[3]), int(match[5]), int(match[6]))
    return None
