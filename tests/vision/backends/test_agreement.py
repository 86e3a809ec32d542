from types import SimpleNamespace

import numpy as np
import pytest

from edge.vision.backends import BackendError
from edge.vision.backends.agreement import check_agreement, check_same_calls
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
    check_agreement(flipping(10), IDENTITY, PICTURE, "fp32")
    with pytest.raises(BackendError, match="by 8"):
        check_agreement(flipping(11), IDENTITY, PICTURE, "fp32")


def test_an_engine_that_repeats_its_first_answer_is_caught():
    first = {}
    stuck = SimpleNamespace(run=lambda inputs: first.setdefault("answer", inputs))
    with pytest.raises(BackendError, match="differs"):
        check_agreement(stuck, IDENTITY, PICTURE, "fp32")


def test_a_missing_output_is_caught():
    with pytest.raises(BackendError, match="pixels is missing"):
        check_agreement(SimpleNamespace(run=lambda inputs: {}), IDENTITY, PICTURE, "fp32")


def test_int8_must_keep_the_calls_and_stay_near_the_logits():
    batches = [
        {"logits": np.eye(4, dtype=np.float32)[[n % 4]] * 0.01 + [9, 9, 0, 0]} for n in range(40)
    ]
    check_same_calls(IDENTITY, IDENTITY, batches)
    for change, complaint in [([0, 0.1, 0, 0], "25% of FP32's calls"), (1.0, "22% noise")]:
        changed = SimpleNamespace(run=lambda inputs, by=change: {"logits": inputs["logits"] + by})
        with pytest.raises(BackendError, match=complaint):
            check_same_calls(changed, IDENTITY, batches)
