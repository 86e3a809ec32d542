"""A square field in Iowa, and DEM files under it."""

import numpy as np
import pyproj
import rasterio
import shapely

from edge.geo.local import LocalFrame
from edge.records import Field, LatLon

ORIGIN = LatLon(42.0, -93.6)
FRAME = LocalFrame(ORIGIN)
FIELD = Field("north", "maize", FRAME.shape_to_lonlat(shapely.box(-100, -100, 100, 100)), 2.0)


def write_dem(path, height_at, crs="EPSG:32615", cell=5.0, cells=120, unit=None, **profile):
    """`height_at` takes arrays of metres east and north of the field's middle."""
    to_crs = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)
    x, y = to_crs.transform(ORIGIN.lon, ORIGIN.lat)
    transform = rasterio.Affine(cell, 0, x - cell * cells / 2, 0, -cell, y + cell * cells / 2)
    centres = transform * tuple(np.meshgrid(np.arange(cells) + 0.5, np.arange(cells) + 0.5))
    lons, lats = to_crs.transform(*centres, direction="INVERSE")
    heights = np.broadcast_to(height_at(*FRAME.to_xy(lats, lons)), (cells, cells))
    profile = {"count": 1, "dtype": "float32", "crs": crs, "transform": transform, **profile}
    with rasterio.open(path, "w", "GTiff", cells, cells, **profile) as raster:
        raster.write(heights.astype(profile["dtype"]), 1)
        if unit:
            raster.units = [unit]
    return path
