"""The ground's height: an elevation model, and the surface that pixels are projected onto."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyproj
import shapely
from numpy.typing import ArrayLike, NDArray
from shapely.geometry.base import BaseGeometry

from edge.errors import UserError
from edge.geo.local import LocalFrame, reproject
from edge.records import Field, Position

if TYPE_CHECKING:
    from rasterio import Affine

MARGIN_M = 500.0
"""How far round a field its DEM is read: the launch point and the way there lie outside it."""
MAX_CELLS = 50_000_000
_EARTH_M = (-500.0, 9000.0)
_METRES_PER_UNIT = {
    **dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0),
    **dict.fromkeys(("ft", "foot", "feet"), 0.3048),
    "us survey foot": 1200 / 3937,
}

_LEVEL_ERROR_M = 2.0
DEM_ERROR_M = 1.0
_UNKNOWN_CANOPY_ERROR_M = 1.5


class Dem:
    """Heights in metres on the DEM's own datum, in memory. Any thread may use it."""

    def __init__(self, heights_m: NDArray[np.float32], transform: Affine, crs: Any) -> None:
        """`heights_m` is NaN where unknown, and `transform` takes (column, row) into `crs`."""
        self._heights_m = heights_m
        self._georeference = {"transform": transform, "crs": crs}
        self._to_cell = tuple(~transform)[:6]
        self._to_crs = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)
        self.range_m = float(np.nanmin(heights_m)), float(np.nanmax(heights_m))

    @classmethod
    def read(cls, path: Path, field: Field) -> Dem:
        """The part of a raster that lies in and round a field."""
        import rasterio

        frame = LocalFrame.of(field)
        area = frame.shape_to_lonlat(frame.shape_to_xy(field.boundary).envelope.buffer(MARGIN_M))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
                # Other drivers follow references to further files and hosts.
                with rasterio.open(path.absolute(), driver="GTiff") as raster:
                    return cls(*_read_area(path, raster, area), raster.crs.to_wkt())
        except rasterio.errors.RasterioError as error:
            raise UserError(
                f"Cannot read {path} as a DEM. Check the path, and give a GeoTIFF of heights."
            ) from error

    def as_geotiff(self) -> bytes:
        """One file that stands alone. The original may lean on .tfw and .aux.xml files."""
        import rasterio

        rows, columns = self._heights_m.shape
        profile = {"dtype": "float32", "nodata": math.nan, "compress": "deflate"}
        with rasterio.MemoryFile() as file:
            with file.open("GTiff", columns, rows, 1, **profile, **self._georeference) as raster:
                raster.write(self._heights_m, 1)
                raster.units = ["m"]
            return bytes(file.read())

    def height_m(self, lat: float, lon: float) -> float | None:
        height_m = float(self.heights_m([lat], [lon])[0])
        return None if math.isnan(height_m) else height_m

    def heights_m(self, lats: ArrayLike, lons: ArrayLike) -> NDArray[np.float64]:
        """Heights interpolated between cell centres, and NaN where they are unknown."""
        columns, rows = self._cells(np.asarray(lons, float), np.asarray(lats, float))
        n_rows, n_columns = self._heights_m.shape
        inside = (columns >= 0) & (columns < n_columns) & (rows >= 0) & (rows < n_rows)
        columns, rows = np.where(inside, columns, 0), np.where(inside, rows, 0)
        x, y = np.clip(columns - 0.5, 0, n_columns - 1), np.clip(rows - 0.5, 0, n_rows - 1)
        left, right = np.floor(x).astype(int), np.ceil(x).astype(int)
        upper, lower = (
            self._heights_m[row, left] * (1 - x % 1) + self._heights_m[row, right] * (x % 1)
            for row in (np.floor(y).astype(int), np.ceil(y).astype(int))
        )
        smooth = upper * (1 - y % 1) + lower * (y % 1)
        own_cell = self._heights_m[rows.astype(int), columns.astype(int)]
        return np.where(inside, np.where(np.isnan(smooth), own_cell, smooth), np.nan)

    def highest_m(self, shape_lonlat: BaseGeometry) -> float | None:
        """The highest of all cells that a shape touches. None if any of them is unknown."""
        shape = reproject(shape_lonlat, self._cells)
        left, top, right, bottom = shape.bounds
        n_rows, n_columns = self._heights_m.shape
        if not (left >= 0 and top >= 0 and right < n_columns and bottom < n_rows):
            return None
        window = self._heights_m[int(top) : int(bottom) + 1, int(left) : int(right) + 1]
        if window.size > 1:
            window = window[_touched(shape, int(left), int(top), window.shape)]
        highest_m = float(window.max())
        return None if math.isnan(highest_m) else highest_m

    def _cells(self, lons: Any, lats: Any) -> tuple[Any, Any]:
        x, y = self._to_crs.transform(lons, lats)
        a, b, c, d, e, f = self._to_cell
        with np.errstate(invalid="ignore"):  # PROJ gives infinity for a place off its map.
            return a * x + b * y + c, d * x + e * y + f


def _touched(shape: BaseGeometry, left: int, top: int, size: tuple[int, ...]) -> NDArray[np.bool_]:
    """The cells that a shape, in cell coordinates, touches, and some that it passes closely."""
    rows, columns = size
    touched = np.zeros(size, bool)
    outline = shapely.get_coordinates(shapely.segmentize(shape, 0.2)) - (left, top)
    # Every point of the outline is within 0.1 of a cell of one of these.
    for step in ((-0.1, -0.1), (-0.1, 0.1), (0.1, -0.1), (0.1, 0.1)):
        x, y = np.clip(outline + step, 0, (columns - 1, rows - 1)).astype(int).T
        touched[y, x] = True
    if shape.area:
        from rasterio import Affine, features

        corner = Affine.translation(left, top)
        touched |= features.geometry_mask([shape], size, corner, invert=True)
    return touched


def _read_area(path: Path, raster: Any, area: BaseGeometry) -> tuple[NDArray[np.float32], Affine]:
    from rasterio import windows

    if raster.crs is None or not (raster.crs.is_geographic or raster.crs.is_projected):
        raise UserError(f"{path} has no coordinate system. Export it as a GeoTIFF with one.")
    if raster.count > 2:
        raise UserError(f"{path} has {raster.count} bands, like a picture. Give a DEM of heights.")
    crs = pyproj.CRS(raster.crs.to_wkt())
    to_crs = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)
    elsewhere = UserError(f"{path} has no heights at the field. Give a DEM that covers it.")
    corners = to_crs.transform(*shapely.get_coordinates(area).T)
    if not np.isfinite(corners).all():
        raise elsewhere
    columns, rows = ~raster.transform * corners
    window = windows.Window.from_slices(
        np.clip([math.floor(rows.min()), math.ceil(rows.max())], 0, raster.height).tolist(),
        np.clip([math.floor(columns.min()), math.ceil(columns.max())], 0, raster.width).tolist(),
    )
    if window.width * window.height > MAX_CELLS:
        raise UserError(
            f"{path} has over {MAX_CELLS:,} cells round the field. Make it coarser, keeping the "
            "highest of each cell: gdalwarp -tr 1 1 -r max."
        )
    stored = raster.read(1, window=window, masked=True, out_dtype="float32").filled(np.nan)
    heights_m = (stored * raster.scales[0] + raster.offsets[0]) * _unit_m(path, raster, crs)
    # A fill value such as -9999 or -32768 is often left undeclared.
    heights_m[(heights_m < _EARTH_M[0]) | (heights_m > _EARTH_M[1])] = np.nan
    if np.isnan(heights_m).all():
        raise elsewhere
    return heights_m, raster.window_transform(window)


def _unit_m(path: Path, raster: Any, crs: pyproj.CRS) -> float:
    """Feet taken for metres, or the reverse, would fly the aircraft into a slope."""
    last = crs.axis_info[-1]
    band_unit = (raster.units[0] or "").lower()
    if band_unit in _METRES_PER_UNIT:
        return _METRES_PER_UNIT[band_unit]
    if last.direction == "up":
        return last.unit_conversion_factor
    if not band_unit and (crs.is_geographic or last.unit_conversion_factor == 1):
        return 1.0
    raise UserError(
        f"{path} does not say whether its heights are metres or feet. Declare it with "
        "gdal_edit -units m, or -units ft."
    )


@dataclass(frozen=True)
class Surface:
    """The top of the crop, on the aircraft's own scale of altitude."""

    ground_amsl_m: float
    """The ground's level wherever no DEM says otherwise."""
    canopy_height_m: float | None = None
    error_m: float = _LEVEL_ERROR_M
    """One standard deviation of the ground's height."""
    dem: Dem | None = None
    dem_offset_m: float = 0.0
    """What turns the DEM's heights into the aircraft's altitudes."""

    @classmethod
    def from_launch(cls, home: Position, canopy_height_m: float | None, dem: Dem | None) -> Surface:
        """Level with the launch point, or a DEM that is moved up or down to pass through it."""
        at_home_m = dem.height_m(home.lat, home.lon) if dem else None
        if at_home_m is None:
            return cls(home.alt_amsl_m, canopy_height_m)
        return cls(home.alt_amsl_m, canopy_height_m, DEM_ERROR_M, dem, home.alt_amsl_m - at_home_m)

    def ranged(self, seen_amsl_m: float | None) -> Surface:
        """A level surface, moved just enough to agree with what a rangefinder saw below.

        Its beam may end anywhere from the soil to the top of the crop.
        """
        if seen_amsl_m is None or self.dem:
            return self
        lowest_m = seen_amsl_m - (self.canopy_height_m or 0.0)
        return replace(self, ground_amsl_m=min(max(self.ground_amsl_m, lowest_m), seen_amsl_m))

    @property
    def level_top_m(self) -> float:
        return self.ground_amsl_m + (self.canopy_height_m or 0.0)

    def top_error_m(self, on_dem: bool) -> float:
        canopy_m = self.canopy_height_m
        relief_m = (self.dem.range_m[1] - self.dem.range_m[0]) if self.dem and not on_dem else 0
        return math.hypot(
            self.error_m,
            _UNKNOWN_CANOPY_ERROR_M if canopy_m is None else 0.15 * canopy_m,
            relief_m / 3,
        )
