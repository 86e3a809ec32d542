"""Checks that an engine computes what its ONNX graph does. TensorRT has built wrong ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.vision.backends.graph import BackendError, Graph, TensorSpec

TOLERANCE = 0.01
"""Of an output's largest magnitude."""
OUTLIER_SHARE = 0.001
"""Of a picture's pixels. Enhancement magnifies a grey level that was rounded the other way."""
PROBE_RANGES = ((0.0, 1.0), (0.3, 0.5))
"""Harsh noise, then a calm input, which also shows up an engine that repeats its last answer."""


def check_agreement(engine: Graph, reference: Graph, inputs: Mapping[str, TensorSpec]) -> None:
    random = np.random.default_rng(0)
    for low, high in PROBE_RANGES:
        probe = {
            name: _as_input(random.uniform(low, high, spec.shape), spec)
            for name, spec in inputs.items()
        }
        outputs = engine.run(probe)
        for name, expected in reference.run(probe).items():
            _compare(name, outputs.get(name), expected)


def _as_input(shares: NDArray[np.float64], spec: TensorSpec) -> NDArray[Any]:
    if spec.dtype == np.uint8:
        return np.asarray(shares * 256, spec.dtype)
    return np.asarray(shares if spec.dtype.kind == "f" else shares.round(), spec.dtype)


def _compare(name: str, actual: NDArray[Any] | None, expected: NDArray[Any]) -> None:
    if actual is None or (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        raise BackendError(f"the engine's {name} is missing, or has the wrong shape or type")
    wanted = expected.astype(np.float64)
    errors = np.abs(actual - wanted)
    outliers = np.count_nonzero(errors > TOLERANCE * np.abs(wanted).max() + 1e-5)
    if outliers > OUTLIER_SHARE * errors.size or not np.isfinite(errors).all():
        raise BackendError(f"the engine's {name} differs from ONNX Runtime's by {errors.max():.3g}")
