"""Times `weather import` and `satellite import` on large made-up files, through the command.

python -m benchmarks.context_imports
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj
import rasterio
import shapely
from rasterio.transform import from_origin

from edge.geo.local import reproject

TILE_PX, BLOCK_PX = 10_980, 1024
WEST, NORTH, UTM = 399_960, 4_700_040, "EPSG:32615"
RANDOM = np.random.default_rng(0)


def timed(title, folder, *words):
    command = [sys.executable, "-m", "edge", *map(str, words), "--state", str(folder), "--json"]
    began_s = time.monotonic()
    child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    print(
        f"{title}: {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {time.monotonic() - began_s:.1f}"
        f" s in all, {usage.ru_maxrss / 1024:.0f} MB; {list(json.loads(output).items())[:2]}",
        flush=True,
    )


def write_weather(folder):
    times = pd.date_range("2015-01-01", periods=87_672, freq="h")
    n = len(times)
    values = RANDOM.normal(15, 8, n).round(1), RANDOM.integers(20, 100, n)
    rain = RANDOM.exponential(1, n).round(1) * (RANDOM.random(n) < 0.1)
    plain = pd.DataFrame(dict(zip(("temp (C)", "rh", "rain (mm)"), (*values, rain), strict=True)))
    plain.set_index(times.strftime("%m/%d/%Y %I:%M %p")).to_csv(
        folder / "plain.csv", index_label="time"
    )
    names = "HourlyDryBulbTemperature", "HourlyRelativeHumidity", "HourlyPrecipitation"
    hourly = plain.set_axis(names, axis=1).assign(
        STATION="USW00014933", DATE=times.strftime("%Y-%m-%dT%H:54:00"), REPORT_TYPE="FM-15"
    )
    reports = pd.concat([hourly, hourly[::2].assign(REPORT_TYPE="FM-16")]).sort_index()
    header, *rows = reports.to_csv(index=False).splitlines()
    rest = "," * 118 + "MET09601/01/23 00:54:02 METAR KDSM 01005KT 8SM CLR M03/M05 A2980 RMK AO2"
    header += "".join(f",Other{number}" for number in range(117)) + ",REM"
    (folder / "lcd.csv").write_text("\n".join([header, *(row + rest for row in rows)]))


def write_tile(folder):
    """Full size, in ESA's blocks. Only the four blocks round the field hold noise, as encoding
    the rest would take many minutes and they are never read."""
    bands = {"B02": 10, "B03": 10, "B04": 10, "B08": 10, "B05": 20, "B11": 20, "SCL": 20}
    for band, pixel_m in bands.items():
        side, block = TILE_PX * 10 // pixel_m, BLOCK_PX if pixel_m == 10 else 640
        noise = RANDOM.normal(5000 if band == "B08" else 1500, 60, (2 * block, 2 * block))
        with rasterio.open(
            folder / f"T15TVG_20260710T170849_{band}_{pixel_m}m.jp2",
            "w",
            "JP2OpenJPEG",
            side,
            side,
            1,
            UTM,
            from_origin(WEST, NORTH, pixel_m, pixel_m),
            "uint16",
            blockxsize=block,
            blockysize=block,
            quality=100,
            reversible=True,
        ) as raster:
            pixels = np.full_like(noise, 4) if band == "SCL" else noise
            raster.write(pixels.astype("uint16"), 1, window=((0, 2 * block), (0, 2 * block)))


def add_field(folder, name, inset_m):
    """160 ha."""
    square = shapely.box(
        WEST + inset_m, NORTH - inset_m - 1265, WEST + inset_m + 1265, NORTH - inset_m
    )
    move = pyproj.Transformer.from_crs(UTM, 4326, always_xy=True).transform
    (folder / "field.json").write_text(shapely.to_geojson(reproject(square, move)))
    timed(
        "field add",
        folder,
        "field",
        "add",
        folder / "field.json",
        "--name",
        name,
        "--crop",
        "maize",
    )


def write_files(folder):
    (folder / "tile").mkdir()
    write_weather(folder)
    write_tile(folder / "tile")


def main(folder):
    # In another process, because a child's peak memory starts at its parent's.
    subprocess.run([sys.executable, "-m", __spec__.name, folder], check=True)
    measure(folder)


def measure(folder):
    for name, inset_m in (("in one block", 3000), ("across four blocks", 9600)):
        add_field(folder, name, inset_m)
        timed(
            f"Sentinel-2, {name}", folder, "satellite", "import", folder / "tile", "--field", name
        )
    for file in ("plain.csv", "lcd.csv"):
        timed(f"ten years, {file}", folder, "weather", "import", folder / file, "--field", name)


if __name__ == "__main__":
    if sys.argv[1:]:
        write_files(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
