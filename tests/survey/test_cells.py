import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import affinity

from edge.errors import UserError
from edge.survey.cells import Cells

SHAPES = {
    "pond": shapely.box(0, 0, 205, 143) - shapely.Point(90, 70).buffer(35),
    "wedge": shapely.Polygon([(0, 0), (400, 0), (0, 45)]),
    "strip": shapely.box(0, 0, 400, 9),
    "plot": shapely.box(0, 0, 7, 6),
    "two parts": shapely.box(0, 0, 100, 100) | shapely.box(300, 0, 312, 14),
}


@settings(max_examples=60)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 180))
def test_cells_cover_the_field_and_each_holds_its_own_stop(name, angle_deg):
    boundary = affinity.rotate(SHAPES[name], angle_deg)
    cells = Cells(boundary, 20.0)
    stops = shapely.points(cells.centres)

    assert shapely.contains(boundary, stops).all()
    assert shapely.intersects(cells.outlines, stops).all()
    assert [cells.index_at(xy) for xy in cells.centres] == list(range(len(cells)))
    assert shapely.area(cells.outlines).sum() == pytest.approx(boundary.area)
    corners = shapely.get_coordinates(boundary)
    assert max(cells.distances_m(corner).min() for corner in corners) < 45


@pytest.mark.parametrize("angle_deg", [0, 17, 45])
@pytest.mark.parametrize(("name", "least_m"), [("pond", 7.9), ("strip", 3.0)])
def test_stops_keep_away_from_the_edge(name, least_m, angle_deg):
    boundary = affinity.rotate(SHAPES[name], angle_deg)
    stops = shapely.points(Cells(boundary, 20.0).centres)
    assert len(stops) >= 14
    assert shapely.distance(boundary.boundary, stops).min() > least_m


def test_a_square_field_gets_a_regular_grid():
    cells = Cells(shapely.box(0, 0, 60, 40), 20.0)
    assert cells.centres.tolist() == [[x, y] for y in (10, 30) for x in (10, 30, 50)]
    assert cells.index_at((60, 40)) == 5
    assert cells.index_at((61, 40)) is None
    assert cells.index_at((np.nan, 0)) is None


@pytest.mark.parametrize(
    ("boundary", "cause"), [(shapely.Polygon(), "no area"), (shapely.box(0, 0, 1e6, 1e6), "Split")]
)
def test_impossible_fields_are_refused(boundary, cause):
    with pytest.raises(UserError, match=cause):
        Cells(boundary, 20.0)
