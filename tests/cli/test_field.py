import json

import numpy as np
import pytest
import shapely

from edge.geo.terrain import Dem
from edge.store import Store
from tests.support.commands import cropscout, json_lines
from tests.support.terrain import FIELD, ORIGIN, write_dem


@pytest.fixture
def field(tmp_path):
    (tmp_path / "north.geojson").write_text(shapely.to_geojson(FIELD.boundary))
    return lambda *words: cropscout("field", *words, "--state", "state", "--json", cwd=tmp_path)


ADD = "add", "north.geojson", "--name", "north", "--crop", "Maize"


def test_add_edit_and_list(field, tmp_path):
    dem = write_dem(tmp_path / "dem.tif", lambda x, y: 300)
    (tmp_path / "pole.json").write_text(json.dumps({"type": "Point", "coordinates": ORIGIN[::-1]}))
    added = field(*ADD, "--dem", "dem.tif", "--no-fly", "pole.json", "--canopy-height-m", 1)
    assert json_lines(added) == [{"name": "north", "area_ha": pytest.approx(4, rel=1e-4)}]
    dem.unlink()
    json_lines(field("edit", "north", "--canopy-height-m", 2.5))
    taken = field(*ADD)
    assert (taken.returncode, taken.stdout) == (2, "")
    assert "already a field" in taken.stderr
    (listed,) = json_lines(field("list"))
    assert (listed["crop"], listed["canopy_height_m"], listed["no_fly_shapes"]) == ("maize", 2.5, 1)

    json_lines(field("edit", "north", "--crop", "cotton"))
    with Store(tmp_path / "state") as store:
        kept = store.fields.get("north")
    assert kept.canopy_height_m is None
    assert Dem.read(kept.dem, kept).height_m(*ORIGIN) == 300


@pytest.mark.parametrize(
    ("options", "message"),
    [(("--dem", "half.tif"), "part of the field"), (("--canopy-height-m", 220), "Give metres")],
)
def test_a_mistake_adds_nothing(field, tmp_path, options, message):
    write_dem(tmp_path / "half.tif", lambda x, y: np.where(x > 50, np.nan, 300))
    result = field(*ADD, *options)
    assert result.returncode == 2
    assert message in result.stderr
    with Store(tmp_path / "state") as store:
        assert store.fields.names() == []


def test_a_real_parcel_has_its_measured_area(field, shared_data):
    parcel = shared_data / "fields/parcel_nl.geojson"
    (line,) = json_lines(field("add", parcel, "--name", "nl", "--crop", "maize"))
    assert line["area_ha"] == pytest.approx(3.596, abs=0.001)


def test_in_the_installers_shared_folder_the_whole_group_can_write(field, tmp_path):
    state = tmp_path / "state"
    state.mkdir()
    state.chmod(0o2770)
    dem = write_dem(tmp_path / "dem.tif", lambda x, y: 300)
    cropscout("field", *ADD, "--dem", dem, "--state", state, cwd=tmp_path, umask=0o022)
    assert {path.stat().st_mode & 0o777 for path in state.iterdir()} == {0o664, 0o775}
