import json
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest
import shapely
from PIL import Image
from shapely.geometry import shape

from edge.store import Store
from tests.support.commands import cropscout, json_lines
from tests.support.scouted import BLIGHT, BLURRED, CLEAR, FIELD, NOON, RUST, diseased, frame_at

FIND = frame_at((50, 30), diseased(severity=0.12, share=0.25))


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    last_week = frame_at((-50, -30), diseased(), at=NOON - timedelta(days=7))
    with Store(folder) as store:
        store.fields.add(FIELD)
        store.fields.add(replace(FIELD, name="unflown"))
        others = frame_at((10, 10), CLEAR), frame_at((-10, 10), BLURRED), frame_at(None, CLEAR)
        for frame in (FIND, last_week, *others):
            store.record(frame)
    return folder


def test_geojson_holds_the_latest_visit(state, tmp_path):
    out = tmp_path / "map.geojson"
    (line,) = json_lines(
        cropscout("field", "map", "north", "--out", out, "--state", state, "--json")
    )
    assert (line["frames"], line["unplaced"]) == (4, 1)

    cells = [
        (shape(f["geometry"]), f["properties"]) for f in json.loads(out.read_text())["features"]
    ]
    assert Counter(cell["status"] for _, cell in cells) == {"diseased": 1, "clear": 1, "unseen": 58}
    assert all(outline.exterior.is_ccw for outline, _ in cells)
    point = shapely.Point(FIND.centre.lon, FIND.centre.lat)
    (find,) = (cell for outline, cell in cells if outline.contains(point))
    assert (find[f"{BLIGHT}_severity"], find[f"{BLIGHT}_diseased_share"]) == (0.12, 0.25)
    assert find[f"{RUST}_status"] == "clear"
    assert {cell[f"{BLIGHT}_severity"] for _, cell in cells if cell["status"] == "unseen"} == {None}


def test_png(state, tmp_path):
    result = cropscout("field", "map", "north", "--out", tmp_path / "map.PNG", "--state", state)
    assert "from 3 frames. 1 more" in result.stdout
    with Image.open(tmp_path / "map.PNG") as picture:
        assert picture.format == "PNG"


@pytest.mark.parametrize(
    ("name", "out", "cause"),
    [
        ("north", "map.pdf", ".geojson or .png"),
        ("north", "absent/map.geojson", "Cannot write"),
        ("nort", "map.png", "north"),
        ("unflown", "map.png", "no frames yet"),
    ],
)
def test_mistakes_are_explained(state, tmp_path, name, out, cause):
    result = cropscout("field", "map", name, "--out", tmp_path / out, "--state", state)
    assert result.returncode == 2
    assert cause in result.stderr
    assert not list(tmp_path.iterdir())
