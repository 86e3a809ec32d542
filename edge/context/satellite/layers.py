"""Finds the bands in files, folders and zipped products, and reads small windows of them."""

from __future__ import annotations

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache, partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray

from edge.context.satellite import names
from edge.context.satellite.indices import INDICES
from edge.errors import UserError

Window = tuple[tuple[int, int], tuple[int, int]]
_DRIVERS = {".tif": "GTiff", ".tiff": "GTiff", ".jp2": "JP2OpenJPEG"}
_METADATA = "MTD_MSIL2A.xml"
_MODIS_STACK = [f"sur_refl_b0{number}" for number in range(1, 8)]
_DATE_TAGS = r"(?i)RANGEBEGINNINGDATE|PRODUCT_START_TIME|SENSING|ACQUISITION|^date$|^datetime$"
_MOST_FILES = 20_000


@dataclass(frozen=True)
class Layer:
    source: str
    sensor: str
    day: date
    role: str
    rank: int
    crs: str
    transform: Any
    shape: tuple[int, int]
    read: Callable[[Window], NDArray[Any]]
    nodata: float | None = None
    scaling: tuple[float, float] | None = None
    """Factor and offset, where the file or its product states them."""


def find_layers(paths: Sequence[Path], day: date | None, bands: Sequence[str]) -> list[Layer]:
    """`day` and `bands` are for files that do not name their own."""
    layers: list[Layer] = []
    for path in paths:
        try:
            found = list(_layers_under(path, day, bands))
        except (OSError, zipfile.BadZipFile) as error:  # rasterio's are OSErrors too.
            raise UserError(f"Cannot read {path}: {error}. Check the path and the file.") from error
        if not found:
            raise UserError(
                f"{path} has no Sentinel-2 or MOD09GA band that cropscout uses. Keep the band in "
                "each file's name, or list a file's bands as in --bands B02,B03,B04,B08,SCL."
            )
        layers += found
    return layers


def _layers_under(path: Path, day: date | None, bands: Sequence[str]) -> Iterator[Layer]:
    path.stat()
    top = path.parent if path.name == _METADATA else path
    for count, file in enumerate(top.rglob("*") if top.is_dir() else [top]):
        if count > _MOST_FILES:
            raise UserError(f"{path} holds over {_MOST_FILES} files. Give the scenes' own folder.")
        suffix, file = file.suffix.lower(), file.absolute()
        if file.name.startswith(".") or not file.is_file():
            continue
        if suffix == ".hdf":
            from edge.context.satellite.hdf4 import hdf4_layers

            yield from hdf4_layers(file, day)
        elif suffix == ".zip":
            yield from _zipped(file, day, bands)
        elif _is_raster(file):
            products = (folder / _METADATA for folder in list(file.parents)[:5])
            product = next((each for each in products if each.is_file()), None)
            scaling = _scaling(product.read_bytes()) if product else None
            yield from _raster(str(file), scaling, day, bands)


def _zipped(path: Path, day: date | None, bands: Sequence[str]) -> Iterator[Layer]:
    with zipfile.ZipFile(path) as archive:
        members = [PurePath(name) for name in archive.namelist()]
        products = {
            m.parent: _scaling(archive.read(str(m))) for m in members if m.name == _METADATA
        }
    for member in filter(_is_raster, members):
        scaling = next((products[each] for each in member.parents if each in products), None)
        yield from _raster(f"/vsizip/{{{path}}}/{member}", scaling, day, bands)


def _is_raster(file: PurePath) -> bool:
    """A product's quality masks and previews are named after bands too."""
    if file.name.startswith((".", "MSK_")) or re.search(r"_(TCI|PVI|AOT|WVP)(_|\.)", file.name):
        return False
    return file.suffix.lower() in _DRIVERS


@lru_cache(1)
def _scaling(metadata: bytes) -> tuple[float, float]:
    quantum = re.search(rb"BOA_QUANTIFICATION_VALUE[^>]*>\s*([1-9]\d*)", metadata)
    offset = re.search(rb"<BOA_ADD_OFFSET [^>]*>\s*(-?\d+)", metadata)
    factor = 1 / int(quantum[1] if quantum else 10_000)
    return factor, factor * int(offset[1] if offset else 0)


def _open(source: str) -> Any:
    """With the driver named, so that a file cannot send GDAL elsewhere."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        return rasterio.open(source, driver=_DRIVERS[PurePath(source).suffix.lower()])


def _read(source: str, band: int, window: Window) -> NDArray[Any]:
    try:
        with _open(source) as raster:
            return np.asarray(raster.read(band, window=window))
    except OSError as error:
        raise UserError(f"{source} is cut short or damaged. Download it again.") from error


def _raster(
    source: str, product: tuple[float, float] | None, day: date | None, bands: Sequence[str]
) -> Iterator[Layer]:
    parts = PurePath(source).parts[::-1][:6]
    if other := names.other_product(" ".join(p for p in parts if p == parts[0] or ".SAFE" in p)):
        raise UserError(f"{source} is a {other} product. Give Sentinel-2 L2A or MOD09GA.")
    with _open(source) as raster:
        labels = [
            description or tags.get("long_name") or tags.get("BANDNAME") or ""
            for description, tags in zip(
                raster.descriptions, map(raster.tags, raster.indexes), strict=True
            )
        ]
        if bands and raster.count > 1:
            if len(bands) != raster.count:
                raise UserError(f"{source} has {raster.count} bands. List as many in --bands.")
            labels = list(bands)
        sensor = names.sensor_of(" ".join(labels), *parts[:2])
        roles = [names.role_of(label, sensor) for label in labels]
        if raster.count == 1:
            roles = [names.role_of(PurePath(source).stem, sensor) or roles[0]]
        elif not any(roles) and sensor == names.MODIS and raster.count == len(_MODIS_STACK):
            roles = [names.role_of(label, sensor) for label in _MODIS_STACK]
        if not any(roles):
            return
        if raster.crs is None:
            raise UserError(f"{source} has no coordinate system. Export it as a GeoTIFF.")
        tagged = [value for key, value in raster.tags().items() if re.search(_DATE_TAGS, key)]
        for band, label, role in zip(raster.indexes, labels, roles, strict=True):
            if not role:
                continue
            # A stack of several dates names each in its bands.
            days = map(names.day_of, [label, parts[0], *tagged, *parts[1:]])
            if not (band_day := day or next(filter(None, days), None)):
                raise UserError(f"{source} has no date in its name. Give --date 2026-07-14.")
            scaling = _tagged_scaling(raster, band)
            if not scaling and role[0] not in names.MASKS and raster.dtypes[band - 1] == "uint8":
                raise UserError(f"{source} is an 8-bit picture. Export it as 16-bit or as floats.")
            is_the_products = sensor == names.SENTINEL and role[0] not in INDICES
            yield Layer(
                source,
                sensor,
                band_day,
                *role,
                raster.crs.to_wkt(),
                raster.transform,
                raster.shape,
                partial(_read, source, band),
                raster.nodatavals[band - 1],
                scaling or (product if is_the_products else None),
            )


def _tagged_scaling(raster: Any, band: int) -> tuple[float, float] | None:
    factor, offset = raster.scales[band - 1], raster.offsets[band - 1]
    if "(Raw)" in raster.name and raster.dtypes[band - 1] == "uint16":
        return 1 / 65_535, 0  # The Copernicus Browser stretches reflectance over the whole type.
    if factor == 1:
        return None
    # MOD09GA's scale_factor is a divisor, and GDAL copies it as it stands.
    factor = 1 / factor if factor > 1 else factor
    return factor, offset * factor if abs(offset) > 1 else offset
