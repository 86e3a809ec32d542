from types import SimpleNamespace

import numpy as np
import pytest

from edge.vision.backends import BackendError
from edge.vision.backends.agreement import check_agreement
from edge.vision.backends.graph import TensorSpec

PICTURE = {"pixels": TensorSpec((100, 100), np.dtype(np.uint8))}
IDENTITY = SimpleNamespace(run=lambda inputs: inputs)


def flipping(pixel_count):
    def run(inputs):
        pixels = inputs["pixels"].copy()
        pixels.flat[:pixel_count] ^= 8
        return {"pixels": pixels}

    return SimpleNamespace(run=run)


def test_a_picture_may_differ_in_one_pixel_of_a_thousand():
    check_agreement(flipping(10), IDENTITY, PICTURE)
    with pytest.raises(BackendError, match="by 8"):
        check_agreement(flipping(11), IDENTITY, PICTURE)


def test_an_engine_that_repeats_its_first_answer_is_caught():
    first = {}
    stuck = SimpleNamespace(run=lambda inputs: first.setdefault("answer", inputs))
    with pytest.raises(BackendError, match="differs"):
        check_agreement(stuck, IDENTITY, PICTURE)


def test_a_missing_output_is_caught():
    with pytest.raises(BackendError, match="pixels is missing"):
        check_agreement(SimpleNamespace(run=lambda inputs: {}), IDENTITY, PICTURE)
