"""MOD09GA granules as NASA ships them. rasterio's wheel cannot read HDF4."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.transform import from_bounds

from edge.context.satellite import names
from edge.context.satellite.layers import Layer, Window
from edge.errors import UserError

SINUSOIDAL = "+proj=sinu +R=6371007.181 +units=m +no_defs"


def hdf4_layers(path: Path, day: date | None) -> Iterator[Layer]:
    with _opened(path) as granule:
        attributes, data_sets = granule.attributes(), granule.datasets()
    corners = re.search(
        r"UpperLeftPointMtrs=\((.+),(.+)\)\s*LowerRightMtrs=\((.+),(.+)\)",
        attributes.get("StructMetadata.0", ""),
    )
    inventory = attributes.get("CoreMetadata.0", "").partition("RANGEBEGINNINGDATE")[2]
    day = day or names.day_of(path.name) or names.day_of(inventory)
    if not corners or not day:
        raise UserError(f"{path} has no MODIS grid or date. Give a MOD09GA granule.")
    west, north, east, south = map(float, corners.groups())
    for name, (_, shape, *_) in data_sets.items():
        if len(shape) == 2 and (role := names.role_of(name, names.MODIS)):
            grid = from_bounds(west, south, east, north, shape[1], shape[0])
            yield Layer(
                str(path),
                names.MODIS,
                day,
                *role,
                SINUSOIDAL,
                grid,
                shape,
                partial(_read, path, name),
            )


def _read(path: Path, name: str, window: Window) -> NDArray[Any]:
    (top, bottom), (left, right) = window
    with _opened(path) as granule:
        return np.asarray(granule.select(name)[top:bottom, left:right])


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        from pyhdf.error import HDF4Error
        from pyhdf.SD import SD
    except ImportError as error:
        raise UserError(
            f"{path} is HDF4. Install cropscout[hdf4], or convert it to GeoTIFF."
        ) from error
    try:
        granule = SD(str(path))
        try:
            yield granule
        finally:
            granule.end()
    except (HDF4Error, ValueError) as error:
        raise UserError(f"{path} is not whole HDF4 ({error}). Download it again.") from error
