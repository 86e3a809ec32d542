"""Checks that an engine computes what its ONNX graph does. TensorRT has built wrong ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.settings.vision import Precision
from edge.vision.backends.graph import Graph, Tensors, TensorSpec, WrongAnswers

TOLERANCE = {"fp32": 0.01, "fp16": 0.05}
"""Of an output's largest magnitude."""
OUTLIER_SHARE = 0.001
"""Of a picture's pixels. Enhancement magnifies a grey level that was rounded the other way."""
PROBE_RANGES = ((0.0, 1.0), (0.3, 0.5))
"""Harsh noise, then a calm input, which also shows up an engine that repeats its last answer."""
LEAST_SAME_CALLS = 0.97
LARGEST_INT8_NOISE = 0.1
"""The errors' root mean square, over the outputs' standard deviation."""


def check_agreement(
    engine: Graph, reference: Graph, inputs: Mapping[str, TensorSpec], precision: Precision
) -> None:
    for probe in probes(inputs):
        outputs = engine.run(probe)
        for name, expected in reference.run(probe).items():
            _compare(name, _output(outputs, name, expected), expected, TOLERANCE[precision])


def check_same_calls(engine: Graph, reference: Graph, batches: list[Tensors]) -> None:
    """INT8 is right only for pictures like those that set its ranges, so it is judged on such."""
    runs = [(engine.run(batch), reference.run(batch)) for batch in batches]
    for name in runs[0][1]:
        expected = np.stack([wanted[name] for _, wanted in runs])
        actual = np.stack([_output(given, name, wanted[name]) for given, wanted in runs])
        same = np.mean(actual.argmax(axis=-1) == expected.argmax(axis=-1))
        noise = np.sqrt(np.mean((actual - expected) ** 2)) / expected.std()
        if not (same >= LEAST_SAME_CALLS and noise <= LARGEST_INT8_NOISE):
            raise WrongAnswers(
                f"on your photos it makes {same:.0%} of FP32's calls with {noise:.0%} noise, where "
                f"{LEAST_SAME_CALLS:.0%} and at most {LARGEST_INT8_NOISE:.0%} are needed"
            )


def probes(inputs: Mapping[str, TensorSpec]) -> list[Tensors]:
    random = np.random.default_rng(0)
    return [
        {name: _as_input(random.uniform(*span, spec.shape), spec) for name, spec in inputs.items()}
        for span in PROBE_RANGES
    ]


def _as_input(shares: NDArray[np.float64], spec: TensorSpec) -> NDArray[Any]:
    if spec.dtype == np.uint8:
        return np.asarray(shares * 256, spec.dtype)
    return np.asarray(shares if spec.dtype.kind == "f" else shares.round(), spec.dtype)


def _output(outputs: Tensors, name: str, expected: NDArray[Any]) -> NDArray[Any]:
    actual = outputs.get(name)
    if actual is None or (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        raise WrongAnswers(f"the engine's {name} is missing, or has the wrong shape or type")
    return actual


def _compare(name: str, actual: NDArray[Any], expected: NDArray[Any], tolerance: float) -> None:
    wanted = expected.astype(np.float64)
    errors = np.abs(actual - wanted)
    outliers = np.count_nonzero(errors > tolerance * np.abs(wanted).max() + 1e-5)
    if outliers > OUTLIER_SHARE * errors.size or not np.isfinite(errors).all():
        raise WrongAnswers(f"the engine's {name} differs from ONNX Runtime's by {errors.max():.3g}")
