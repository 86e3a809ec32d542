import math
import random
from itertools import combinations

import numpy as np
import pytest
import shapely
from scipy.sparse.csgraph import shortest_path

from edge.errors import UserError
from edge.scout.routes import Router, length_m


def orchard(seed, trees):
    rng = random.Random(seed)
    places = [(rng.uniform(20, 180), rng.uniform(20, 180)) for _ in range(trees)]
    crowns = shapely.union_all([shapely.Point(place).buffer(14, quad_segs=2) for place in places])
    return shapely.Polygon(
        shapely.box(0, 0, 200, 200).exterior, [c.exterior for c in shapely.get_parts(crowns)]
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_route_is_as_short_as_trying_every_pair_of_corners(seed):
    area = orchard(seed, 12)
    points = [(1.0, 1.0), (199.0, 199.0), *map(tuple, shapely.get_coordinates(area))]
    clear = area.buffer(0.001)
    shapely.prepare(clear)
    hops_m = np.zeros((len(points), len(points)))
    for (i, a), (j, b) in combinations(enumerate(points), 2):
        hops_m[i, j] = math.dist(a, b) * clear.covers(shapely.LineString([a, b]))
    route = Router(area).route(*points[:2])
    assert area.buffer(0.02).covers(shapely.LineString(route))
    assert length_m(route) == pytest.approx(shortest_path(hops_m, directed=False)[0, 1], abs=0.01)


def test_too_many_corners_are_refused():
    area = shapely.box(-200, -200, 200, 200) - shapely.Point(0, 0).buffer(100, quad_segs=400)
    with pytest.raises(UserError, match="1,500 corners"):
        Router(area)
