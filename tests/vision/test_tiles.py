import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge.vision.tiles import close_up_views, tile_boxes, touching

sides = st.integers(1, 900)


@given(sides, sides, st.integers(50, 400))
def test_tiles_cover_the_frame_and_stay_inside_it(width, height, side):
    covered = np.zeros((height, width), bool)
    for x0, y0, x1, y1 in tile_boxes(width, height, side):
        assert covered[y0:y1, x0:x1].shape == (min(side, height), min(side, width))
        assert (y1 - y0, x1 - x0) == (min(side, height), min(side, width))
        covered[y0:y1, x0:x1] = True
    assert covered.all()


@given(sides, sides)
def test_any_close_up_gives_five_whole_tiles(width, height):
    assert close_up_views(np.zeros((height, width, 3), np.uint8)).shape == (5, 224, 224, 3)


def test_a_corner_tile_touches_three_others():
    boxes = tile_boxes(900, 672, 224)
    assert np.flatnonzero(touching(boxes, [0])).tolist() == [0, 1, 5, 6]
    assert not touching(boxes, []).any()
