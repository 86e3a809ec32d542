import io
import json
import zipfile

import pyproj
import pytest
import shapefile

from edge.errors import UserError
from edge.geo.boundary import area_ha, read_obstacles, read_outline
from tests.support.terrain import FRAME


def ring(left, bottom, right, top):
    """Latitude first, clockwise."""
    corners = (left, bottom), (left, top), (right, top), (right, bottom)
    return [list(FRAME.to_latlon(*corner)) for corner in corners]


EDGE, POND, NEIGHBOUR = ring(0, 0, 200, 100), ring(50, 25, 100, 75), ring(300, 0, 400, 100)
CENTRE = list(FRAME.to_latlon(150, 50))
CIRCLE_HA = 0.1256  # Of 20 m.


def kml(*placemarks, comma=","):
    def side(name, corners):
        text = "\n".join(comma.join(map(str, (lon, lat, 0))) for lat, lon in [*corners, corners[0]])
        return f"<{name}><LinearRing><coordinates>{text}</coordinates></LinearRing></{name}>"

    body = "".join(
        f"<Placemark><name>{name}</name><MultiGeometry><Polygon>{side('outerBoundaryIs', outer)}"
        f"{''.join(side('innerBoundaryIs', hole) for hole in holes)}"
        "</Polygon></MultiGeometry></Placemark>"
        for name, outer, *holes in placemarks
    )
    return f'<kml xmlns="http://earth.google.com/kml/2.1"><Folder>{body}</Folder></kml>'


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def shapefile_parts(crs, stem="farm/north"):
    files = {key: io.BytesIO() for key in ("shp", "shx", "dbf")}
    move = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform
    with shapefile.Writer(**files, encoding="latin-1") as writer:
        writer.field("name", "C")
        for name, rings in (("Müller", [EDGE, POND[::-1]]), ("East", [NEIGHBOUR])):
            writer.poly([[move(lon, lat) for lat, lon in corners] for corners in rings])
            writer.record(name)
    parts = {f"{stem}.{key}": file.getvalue() for key, file in files.items()}
    return parts | {f"{stem}.prj": pyproj.CRS(crs).to_wkt("WKT1_ESRI")}


def plan(items=(), polygons=(), circles=()):
    fence = {
        "polygons": [{"inclusion": keep, "polygon": corners} for keep, corners in polygons],
        "circles": [{"inclusion": k, "circle": {"center": CENTRE, "radius": 20}} for k in circles],
    }
    return json.dumps({"fileType": "Plan", "mission": {"items": items}, "geoFence": fence})


def waypoints(*items):
    rows = [(16, 0, NEIGHBOUR[2]), *items]  # Home comes first.
    lines = (
        f"{n}\t0\t3\t{cmd}\t{p1}\t0\t0\t0\t{lat}\t{lon}\t30\t1"
        for n, (cmd, p1, (lat, lon)) in enumerate(rows)
    )
    return "\r\n".join(["QGC WPL 110", *lines, ""])


def lines(corners):
    return "\n".join(f"{lat} {lon}" for lat, lon in corners)


FILES = {
    "a.kml": (kml(("n", EDGE, POND)), 1.75),
    "spaced.kml": (kml(("n", EDGE), comma=", "), 2),
    "a.KMZ": (zipped({"doc.kml": kml(("n", EDGE, POND)), "icon.png": "x"}), 1.75),
    "utm.zip": (zipped(shapefile_parts(32615) | {"__MACOSX/farm/._north.shp": "x"}), 2.75),
    "feet.zip": (zipped({k.upper(): v for k, v in shapefile_parts(3417).items()}), 2.75),
    "survey.plan": (
        plan([{"complexItemType": "survey", "polygon": EDGE}], [(True, NEIGHBOUR), (False, POND)]),
        1.75,
    ),
    "fence.plan": (plan(polygons=[(True, EDGE)], circles=[False]), 2 - CIRCLE_HA),
    "pivot.plan": (plan(circles=[True]), CIRCLE_HA),
    "corners.plan": (plan([{"command": 16, "params": [0, 0, 0, None, *c, 30]} for c in EDGE]), 2),
    "corners.waypoints": (
        waypoints((22, 0, (0, 0)), *((16, 0, c) for c in EDGE), (20, 0, (0, 0))),
        2,
    ),
    "fence.txt": (
        waypoints(*((5001, 4, c) for c in EDGE), *((5002, 4, c) for c in POND), (5004, 20, CENTRE)),
        1.75 - CIRCLE_HA,
    ),
    "a.poly": ("#saved by Mission Planner 1.3.80\n" + lines([*EDGE, EDGE[0]]), 2),
    "german.poly": (lines(EDGE).replace(".", ","), 2),
    "a.fen": ("#saved by APM Planner\n" + lines([CENTRE, *EDGE, EDGE[0]]), 2),
}


def save(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_its_area_and_place(tmp_path, name):
    content, hectares = FILES[name]
    boundary = read_outline(save(tmp_path, name, content)).boundary
    assert area_ha(boundary) == pytest.approx(hectares, rel=1e-3)
    assert boundary.centroid.coords[0] == pytest.approx(CENTRE[::-1], abs=0.002)


def test_exclusions_are_also_no_fly_shapes(tmp_path):
    path = save(tmp_path, "fence.plan", FILES["fence.plan"][0])
    boundary, keep_out = read_outline(path)
    assert [area_ha(shape) for shape in keep_out] == pytest.approx([CIRCLE_HA], rel=1e-3)
    assert read_obstacles(path, boundary) == keep_out


def test_a_loose_shapefile_with_no_prj_needs_its_system(tmp_path):
    for name, content in list(shapefile_parts(32615, "north").items())[:3]:
        save(tmp_path, name, content)
    with pytest.raises(UserError, match="--crs"):
        read_outline(tmp_path / "north.shp")
    east = read_outline(tmp_path / "north.shp", "EPSG:32615", part="east").boundary
    assert area_ha(east) == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (kml(("n", EDGE))[:-9], "not valid XML"),
        ('<!DOCTYPE k [<!ENTITY a "b">]><kml>&a;</kml>', "entities"),
        (zipped({"notes.txt": "x"}), "has no .shp"),
        (zipped({"a.shp": "short"}), "damaged"),
        (zipped({"a.kml": " " * 21_000_000}), "over 20 MB"),
        (waypoints((206, 9, (0, 0)), *((16, 0, c) for c in EDGE + NEIGHBOUR)), "survey's path"),
        (plan(circles=[False]), "keep out"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_mistakes_are_named(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read_outline(save(tmp_path, "field", content))


@pytest.mark.parametrize(
    ("name", "hectares"),
    [
        ("witzwil_parzelle35_lv95.zip", 11.989),
        ("fert_zones_utm32n.zip", 2.183),  # Their union, since the zones overlap a little.
        ("google_earth_plot.kml", 0.797),
        ("qgc_survey.plan", 0.186),
        ("mission_planner_boundary.waypoints", 0.146),
        ("isoxml_v3_grid/TASKDATA", 1.747),
    ],
)
def test_real_files(shared_data, name, hectares):
    boundary = read_outline(shared_data / "fields" / name).boundary
    assert area_ha(boundary) == pytest.approx(hectares, abs=0.001)
