"""Weather and scenes for the north field, and commands run in this process."""

import json
from datetime import timedelta

import numpy as np
import pyproj
import rasterio
import shapely
from rasterio.transform import from_origin
from typer.testing import CliRunner

from edge.cli.main import app
from edge.context.weather.recent import hour_of
from edge.records import Field
from tests.support.findings import MORNING, SITE

UTM = "EPSG:32615"
X, Y = (round(metres, -2) for metres in pyproj.Proj(UTM)(*SITE.origin[::-1]))
FIELD = Field("north", "maize", SITE.shape_to_lonlat(shapely.box(-150, -150, 150, 150)))
CANOPY = {"B02": 0.03, "B03": 0.06, "B04": 0.04, "B05": 0.1, "B08": 0.4, "B11": 0.2}


def run(state, *words, app=app):
    result = CliRunner().invoke(
        app, [*map(str, words), "--state", str(state), "--json"], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def give_weather(
    store, wet_hours, days=(-28, 0), now=MORNING, temperature_c=22, wind_m_s=1, rain_mm=0
):
    """So many wet hours in every 24. Days after now are a forecast."""
    last = hour_of(now)
    store.weather.save(
        "north",
        [
            (
                last + h,
                h > 0,
                0,
                60,
                temperature_c,
                97 if (h - 1) % 24 < wet_hours else 50,
                rain_mm,
                wind_m_s,
                None,
                None,
                None,
            )
            for h in range(24 * days[0] + 1, 24 * days[1] + 1)
        ],
    )


def write_raster(path, bands, pixel_m=10, dtype="uint16", named=True, **more):
    """600 m square round the field. Each band is a number or an array."""
    side = 600 // pixel_m
    path.parent.mkdir(parents=True, exist_ok=True)
    scales, offsets = more.pop("scales", None), more.pop("offsets", None)
    grid = {"crs": UTM, "transform": from_origin(X - 300, Y + 300, pixel_m, pixel_m)}
    if path.suffix == ".jp2":
        more |= {"driver": "JP2OpenJPEG", "quality": 100, "reversible": True}
    with rasterio.open(
        path,
        "w",
        **{"driver": "GTiff"} | grid | more,
        width=side,
        height=side,
        count=len(bands),
        dtype=dtype,
    ) as raster:
        for number, (name, values) in enumerate(bands.items(), 1):
            raster.write(np.broadcast_to(values, (side, side)).astype(dtype), number)
            if named:
                raster.set_band_description(number, name)
        if scales:
            raster.scales, raster.offsets = scales, offsets
    return path


def write_scene(folder, days_ago, poor=(), nir=0.4):
    """`poor` lists the top-left pixels of 40 m patches with little near infrared."""
    band = np.full((60, 60), nir)
    for row, column in poor:
        band[row : row + 4, column : column + 4] = 0.15
    name = f"S2_{MORNING - timedelta(days_ago):%Y%m%d}.tif"
    return write_raster(folder / name, CANOPY | {"B08": band, "SCL": 4}, dtype="float32")


def place_of(row, column):
    """The latitude and longitude of the middle of such a patch."""
    return pyproj.Proj(UTM)(X - 280 + 10 * column, Y + 280 - 10 * row, inverse=True)[::-1]
