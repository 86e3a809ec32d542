import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge.vision.tiles import close_up_views, tile_boxes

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
def test_any_close_up_gives_two_whole_tiles(width, height):
    assert close_up_views(np.zeros((height, width, 3), np.uint8)).shape == (2, 224, 224, 3)
