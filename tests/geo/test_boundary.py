import json

import pyproj
import pytest

from edge.errors import UserError
from edge.geo import drawings
from edge.geo.boundary import area_ha, read_obstacles, read_outline
from tests.support.terrain import FIELD, FRAME


def read_boundary(path):
    return read_outline(path).boundary


def ring(left, bottom, right, top):
    corners = [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)]
    return [list(FRAME.to_latlon(*corner))[::-1] for corner in corners]


def shape(kind, coordinates):
    return {"type": kind, "coordinates": coordinates}


def feature(geometry):
    return {"type": "Feature", "properties": {"name": "Müller"}, "geometry": geometry}


def collection(*geometries):
    return {"type": "FeatureCollection", "features": list(map(feature, geometries))}


EDGE, POND, NEIGHBOUR = ring(0, 0, 200, 100), ring(50, 25, 100, 75), ring(300, 0, 400, 100)
POLYGON = shape("Polygon", [EDGE])
IN_UTM = shape("Polygon", [[pyproj.Proj("EPSG:32615")(*corner) for corner in EDGE]])


def crs(name):
    return {"crs": {"type": "name", "properties": {"name": name}}}


@pytest.fixture
def save(tmp_path):
    def save(document, encoding="utf-8"):
        text = document if isinstance(document, str) else json.dumps(document, ensure_ascii=False)
        (tmp_path / "field.geojson").write_text(text, encoding)
        return tmp_path / "field.geojson"

    return save


@pytest.mark.parametrize(
    ("document", "hectares"),
    [
        (POLYGON, 2),
        (feature(POLYGON), 2),
        (collection(POLYGON, POLYGON), 2),
        ({"type": "GeometryCollection", "geometries": [POLYGON]}, 2),
        (shape("Polygon", [EDGE[::-1]]), 2),
        (shape("Polygon", [EDGE[:-1]]), 2),
        (shape("Polygon", [[[*corner, 312.5] for corner in EDGE]]), 2),
        (shape("LineString", EDGE), 2),
        (shape("Polygon", [EDGE, POND]), 1.75),
        (shape("MultiPolygon", [[EDGE, POND], [NEIGHBOUR]]), 2.75),
        (collection(POLYGON, shape("Polygon", [NEIGHBOUR])), 3),
        (collection(POLYGON) | crs("urn:ogc:def:crs:OGC:1.3:CRS84"), 2),
        (collection(POLYGON) | crs("urn:ogc:def:crs:EPSG::4326"), 2),
        (collection(IN_UTM) | crs("urn:ogc:def:crs:EPSG::32615"), 2),
    ],
)
def test_boundaries_as_people_save_them(save, document, hectares):
    boundary = read_boundary(save(document))
    assert area_ha(boundary) == pytest.approx(hectares, rel=1e-4)
    assert not boundary.has_z


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encodings(save, encoding):
    assert area_ha(read_boundary(save(feature(POLYGON), encoding))) == pytest.approx(2, rel=1e-4)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ("", "not GeoJSON"),
        ("{", "not JSON"),
        ("<kml/>", "no shapes"),
        ("[" * 100_000, "not GeoJSON"),
        ({"fileType": "Mission"}, "not GeoJSON"),
        (collection(), "no shapes"),
        (shape("Point", EDGE[0]), "only points or lines"),
        (IN_UTM, "looks projected"),
        (IN_UTM | crs("site grid"), "unknown coordinate system"),
        (shape("Polygon", [[corner[::-1] for corner in EDGE]]), "swapped"),
        (shape("Polygon", [[EDGE[i] for i in (0, 2, 1, 3, 0)]]), "edges cross"),
        (shape("Polygon", [EDGE, NEIGHBOUR]), "hole lies outside"),
        (shape("Polygon", [EDGE[:2]]), "too few corners"),
        (shape("Polygon", [[*EDGE[:3], [None, 1]]]), "pair of numbers"),
        (collection(POLYGON, shape("Polygon", [POND])), "inside another"),
        (shape("Polygon", [ring(0, 0, 30_000, 100)]), "30 km across"),
        (shape("Polygon", [ring(0, 0, 1, 1)]), "under 10 m2"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_mistakes_are_named(save, document, message):
    with pytest.raises(UserError, match=message):
        read_boundary(save(document))


def test_a_huge_file_is_refused_unread(save, monkeypatch):
    monkeypatch.setattr(drawings, "MAX_FILE_MB", 1e-5)
    with pytest.raises(UserError, match="is over"):
        read_boundary(save(POLYGON))


def test_nothing_is_dropped_in_silence(save, caplog):
    read_boundary(save(collection(POLYGON, shape("Point", POND[0]), None)))
    assert "1 points or lines are no part" in caplog.text
    assert "has no shape" in caplog.text


def test_obstacles_keep_every_shape(save):
    path = save(collection(shape("MultiPoint", POND[:2]), shape("LineString", EDGE[:2]), POLYGON))
    kinds = [each.geom_type for each in read_obstacles(path, FIELD.boundary)]
    assert kinds == ["Point", "Point", "LineString", "Polygon"]
    with pytest.raises(UserError, match="km from the field"):
        read_obstacles(save(shape("Point", [5, 52])), FIELD.boundary)
