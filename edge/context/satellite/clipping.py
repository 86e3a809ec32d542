"""Clips one day's bands to a field, and masks what is not clear ground."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray

from edge.context.satellite import names
from edge.context.satellite.indices import INDICES, Floats, indices
from edge.context.satellite.layers import Layer
from edge.errors import UserError
from edge.geo.local import LocalFrame, reproject
from edge.geo.projection import WGS84
from edge.records import Field, Scene

log = logging.getLogger(__name__)

_MOST_PIXELS = 8_000_000
# Vegetation, bare soil, water and unclassified. The rest is cloud, cirrus, shadow, snow or fault.
_CLEAR_CLASSES = 4, 5, 6, 7
# MODIS state bits: cloud shadow, average or high cirrus, the internal cloud flag, and snow.
_OBSCURED_BITS = 1 << 2 | 1 << 9 | 1 << 10 | 1 << 12
_CLEAR_STATES = 0b00, 0b11
_FILLS = -28672, -32768, -9999, 65535
_OFFSET_FROM = date(2022, 1, 25)
_DARKEST_WITH_OFFSET = 950


def clip(layers: Sequence[Layer], field: Field, offset: int | None) -> Scene | None:
    """On the grid of the finest band. None where the scene misses the field."""
    best: dict[str, Layer] = {}
    for layer in sorted(layers, key=lambda each: (_pixel_m(each, field), each.rank)):
        if layer.role not in best and _overlaps(layer, field):
            best[layer.role] = layer
    if not best:
        return None
    grid = best.get("ndvi") or ("nir" in best and best.get("red"))
    if not grid:
        raise UserError(
            f"The scene of {layers[0].day} ({layers[0].source}) lacks a red or a near-infrared "
            "band. Give all of a date's files in one command."
        )
    lon, lat = _pixels_in(grid, field)
    with ThreadPoolExecutor(2) as pool:  # JPEG 2000 decodes slowly, and frees the interpreter.
        raw = dict(
            zip(best, pool.map(lambda each: _sample(each, lon, lat), best.values()), strict=True)
        )
    masks = [_clear(role, raw.pop(role)) for role in names.MASKS if role in raw]
    clear = masks[0] if masks else np.ones(len(lat), bool)
    raw = {role: np.where(clear, values, np.nan) for role, values in raw.items()}
    ready = {name: _index(best[name], raw.pop(name)) for name in INDICES if name in raw}
    values = (indices(_reflectance(best, raw, offset)) if raw else {}) | ready
    ndvi = values.setdefault("ndvi", np.full(len(lat), np.nan))
    pixel_m = _pixel_m(grid, field)
    frame = LocalFrame.of(field)
    core = frame.shape_to_lonlat(frame.shape_to_xy(field.boundary).buffer(-pixel_m))
    return Scene(
        grid.day,
        grid.sensor,
        round(pixel_m, 1),
        round(float(np.isfinite(ndvi).mean()), 4) if masks else None,
        lat,
        lon,
        shapely.contains_xy(core, lon, lat),
        {name: each.astype(np.float32) for name, each in values.items()},
    )


@lru_cache(8)
def _projection(crs: str) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)


def _to_pixels(layer: Layer, lon: Any, lat: Any) -> Any:
    x, y = _projection(layer.crs).transform(lon, lat)
    a, b, c, d, e, f = (~layer.transform)[:6]
    with np.errstate(invalid="ignore"):  # A far field may have no place in this projection.
        return a * x + b * y + c, d * x + e * y + f


def _to_degrees(layer: Layer, columns: Any, rows: Any) -> Any:
    a, b, c, d, e, f = layer.transform[:6]
    x, y = a * columns + b * rows + c, d * columns + e * rows + f
    return _projection(layer.crs).transform(x, y, direction="INVERSE")


def _pixel_m(layer: Layer, field: Field) -> float:
    """The side of a square of the same area."""
    crs, side = _projection(layer.crs).target_crs, math.sqrt(abs(layer.transform.determinant))
    assert crs is not None
    size: float = side * crs.axis_info[0].unit_conversion_factor  # Metres, or else radians.
    if crs.is_geographic:
        size *= WGS84.a * math.sqrt(math.cos(math.radians(field.boundary.centroid.y)))
    return size


def _overlaps(layer: Layer, field: Field) -> bool:
    outline = reproject(field.boundary, lambda lon, lat: _to_pixels(layer, lon, lat))
    image = shapely.box(0, 0, layer.shape[1], layer.shape[0])
    return bool(np.isfinite(outline.bounds).all() and outline.intersects(image))


def _pixels_in(grid: Layer, field: Field) -> tuple[Floats, Floats]:
    """The middles of the pixels in the field, or of those that it touches if it holds none."""
    outline = reproject(field.boundary, lambda lon, lat: _to_pixels(grid, lon, lat))
    left, top, right, bottom = map(math.floor, outline.bounds)
    if (right - left) * (bottom - top) > _MOST_PIXELS:
        raise UserError(f"{grid.source} is too fine for this field. Resample it to 10 m.")
    rows, columns = np.mgrid[top : bottom + 1, left : right + 1].reshape(2, -1)
    inside = shapely.contains_xy(outline, columns + 0.5, rows + 0.5)
    if not inside.any():
        inside = shapely.intersects(outline, shapely.box(columns, rows, columns + 1, rows + 1))
    lon, lat = _to_degrees(grid, columns[inside] + 0.5, rows[inside] + 0.5)
    return lon, lat


def _sample(layer: Layer, lon: Floats, lat: Floats) -> Floats:
    """The file's own numbers at these places, with NaN for fill. Reads one window."""
    columns, rows = np.floor(_to_pixels(layer, lon, lat)).astype(int)
    on = (rows >= 0) & (rows < layer.shape[0]) & (columns >= 0) & (columns < layer.shape[1])
    values = np.full(len(lat), np.nan)
    if on.any():
        rows, columns = rows[on], columns[on]
        top, left = int(rows.min()), int(columns.min())
        window = layer.read(((top, int(rows.max()) + 1), (left, int(columns.max()) + 1)))
        values[on] = window[rows - top, columns - left]
    fills = [*_FILLS, np.nan if layer.nodata is None else layer.nodata]
    if layer.role == "state":
        fills = [fill for fill in fills if fill != 0]  # All bits clear, whatever a tool declared.
    elif layer.sensor == names.SENTINEL and layer.role not in INDICES:
        fills.append(0)
    return np.where(np.isin(values, fills) | (abs(values) > 1e6), np.nan, values)


def _clear(role: str, codes: Floats) -> NDArray[np.bool_]:
    if role == "scl":
        return np.isin(codes, _CLEAR_CLASSES)
    bits = np.nan_to_num(codes, nan=1).astype(int)
    return np.asarray(np.isin(bits & 0b11, _CLEAR_STATES) & (bits & _OBSCURED_BITS == 0))


def _is_counted(values: Floats) -> bool:
    """Whole numbers that still need their scale, whatever type holds them."""
    known = values[np.isfinite(values)]
    return bool(len(known) and (np.median(abs(known)) > 20 or (known == known.round()).all()))


def _index(layer: Layer, values: Floats) -> Floats:
    factor, offset = layer.scaling or (1e-4 if _is_counted(values) else 1, 0)
    values = values * factor + offset
    return np.where(abs(values) <= (1 if layer.role.startswith("nd") else 100), values, np.nan)


def _reflectance(
    layers: dict[str, Layer], raw: dict[str, Floats], offset: int | None
) -> dict[str, Floats]:
    counted = [role for role in raw if _is_counted(raw[role])]
    told = offset is not None
    if offset is None and any(layers[role].scaling is None for role in counted):
        offset = _likely_offset(layers[counted[0]], [raw[role] for role in counted])
    bands = {}
    for role, values in raw.items():
        if role in counted:
            factor, shift = layers[role].scaling or (1e-4, 0)
            if told or layers[role].scaling is None:
                shift = factor * (offset or 0)
            values = values * factor + shift
        bands[role] = np.where((values >= -0.1) & (values <= 1.6), values, np.nan)
    return bands


def _likely_offset(layer: Layer, bands: list[Floats]) -> int:
    """Some providers take the offset out again, and then dark bands fall below it."""
    darkest = min(np.nanpercentile(values, 5) for values in bands)
    if layer.sensor != names.SENTINEL or darkest < _DARKEST_WITH_OFFSET:
        return 0
    if names.has_offset_baseline(layer.source):
        return -1000
    offset = -1000 if layer.day >= _OFFSET_FROM else 0
    log.warning(
        "%s does not state its offset, so %d is assumed by its date. Keep MTD_MSIL2A.xml with "
        "the bands, or give --offset.",
        layer.source,
        offset,
    )
    return offset
