import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.errors import UserError
from edge.geo import terrain
from edge.geo.terrain import Dem, Surface
from edge.records import Position
from tests.support.terrain import FIELD, FRAME, ORIGIN, write_dem


def slope(east_m, north_m):
    return 300 + 0.05 * east_m - 0.02 * north_m


@pytest.mark.parametrize(
    ("options", "metre"),
    [
        ({}, 1),
        ({"crs": "EPSG:4326", "cell": 1e-4}, 1),
        ({"crs": "EPSG:3857"}, 1),
        ({"unit": "ft"}, 1 / 0.3048),
        ({"crs": "EPSG:3417", "cell": 15, "unit": "m"}, 1),
        ({"crs": "EPSG:26915+6360"}, 3937 / 1200),
    ],
)
def test_heights_are_metres_in_any_coordinate_system(tmp_path, options, metre):
    path = write_dem(tmp_path / "dem.tif", lambda x, y: slope(x, y) * metre, **options)
    (tmp_path / "kept.tif").write_bytes(Dem.read(path, FIELD).as_geotiff())
    for file in (path, tmp_path / "kept.tif"):
        height_m = Dem.read(file, FIELD).height_m(*FRAME.to_latlon(62, -33))
        assert height_m == pytest.approx(slope(62, -33), abs=0.01)


@pytest.mark.parametrize(
    ("fill", "options"),
    [(0, {"nodata": 0}), (-9999, {}), (np.nan, {}), (-32768, {"nodata": -32768, "dtype": "int16"})],
)
def test_a_gap_is_unknown(tmp_path, fill, options):
    path = write_dem(
        tmp_path / "dem.tif", lambda x, y: np.where(np.hypot(x, y) < 10, fill, 300), **options
    )
    dem = Dem.read(path, FIELD)
    assert dem.height_m(*ORIGIN) is None
    assert dem.height_m(*FRAME.to_latlon(50, 0)) == 300
    assert dem.height_m(*FRAME.to_latlon(400, 0)) is None
    for line, highest_m in (([(-50, 0), (50, 0)], None), ([(-50, 30), (50, 30)], 300)):
        assert dem.highest_m(FRAME.shape_to_lonlat(shapely.LineString(line))) == highest_m
    assert dem.highest_m(FRAME.shape_to_lonlat(shapely.LineString([(50, 0), (400, 0)]))) is None


HEIGHTS = np.random.default_rng(0).uniform(0, 100, (12, 12)).astype("float32")
BUMPY = Dem(HEIGHTS, rasterio.Affine.scale(1e-4), "EPSG:4326")
ROWS, COLUMNS = np.mgrid[:12, :12] * 1e-4
CELLS = shapely.box(COLUMNS, ROWS, COLUMNS + 1e-4, ROWS + 1e-4)


@settings(max_examples=150)
@given(st.lists(st.tuples(*[st.floats(1e-6, 11.9e-4)] * 2), min_size=1, max_size=4))
def test_highest_misses_no_touched_cell_and_takes_none_that_is_far(points):
    shape = shapely.MultiPoint(points).convex_hull
    distances = shapely.distance(CELLS, shape)
    touched = shapely.intersects(shapely.buffer(CELLS, -1e-12), shape)
    assert HEIGHTS[touched].max(initial=0) <= BUMPY.highest_m(shape)
    assert BUMPY.highest_m(shape) <= HEIGHTS[distances < 0.2e-4].max()


def test_files_that_are_no_dem_of_the_field_are_refused(tmp_path, monkeypatch):
    (tmp_path / "text.tif").write_text("heights")
    far = rasterio.Affine(5, 0, 300_000, 0, -5, 4_000_000)
    for path, message in (
        (tmp_path / "text.tif", "Cannot read"),
        (tmp_path / "absent.tif", "Cannot read"),
        (write_dem(tmp_path / "rgb.tif", slope, count=3), "3 bands"),
        (write_dem(tmp_path / "state-plane.tif", slope, "EPSG:3417", 15), "metres or feet"),
        (write_dem(tmp_path / "far.tif", slope, transform=far), "no heights at the field"),
    ):
        with pytest.raises(UserError, match=message):
            Dem.read(path, FIELD)
    monkeypatch.setattr(terrain, "MAX_CELLS", 100)
    with pytest.raises(UserError, match="coarser"):
        Dem.read(write_dem(tmp_path / "fine.tif", slope), FIELD)


def test_a_dem_is_moved_to_pass_through_the_launch_point(tmp_path):
    dem = Dem.read(write_dem(tmp_path / "dem.tif", slope), FIELD)
    surface = Surface.from_launch(Position(*FRAME.to_latlon(100, 0), 275), 2, dem)
    assert surface.dem_offset_m == pytest.approx(-30, abs=0.01)
    assert Surface.from_launch(Position(0, 0, 275), 2, dem) == Surface(275, 2)


@pytest.mark.parametrize(("seen_m", "ground_m"), [(None, 100), (101, 100), (96, 96), (107, 105)])
def test_a_rangefinder_may_see_soil_or_canopy(seen_m, ground_m):
    assert Surface(100, 2).ranged(seen_m).ground_amsl_m == ground_m
