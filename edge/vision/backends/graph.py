"""What every inference back end offers."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]


class BackendError(RuntimeError):
    """TensorRT or CUDA could not build, load or run a graph."""


class WrongAnswers(BackendError):
    """An engine ran, and its outputs cannot be trusted."""


class Graph(Protocol):
    @property
    def backend(self) -> str:
        """What really runs the graph: `tensorrt`, `openvino` or `onnxruntime`."""

    def run(self, inputs: Tensors) -> Tensors:
        """Return every output by name, in arrays that the caller may keep."""


@dataclass(frozen=True)
class TensorSpec:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def input_specs(path: Path) -> dict[str, TensorSpec]:
    import onnx

    inputs = onnx.load(path, load_external_data=False).graph.input
    return {
        each.name: TensorSpec(
            tuple(size.dim_value for size in each.type.tensor_type.shape.dim),
            onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type),
        )
        for each in inputs
    }


def check_inputs(expected: Mapping[str, TensorSpec], inputs: Tensors) -> None:
    """Refuse what a copy into a GPU buffer would silently cast or broadcast."""
    given = {name: TensorSpec(array.shape, array.dtype) for name, array in inputs.items()}
    if given != expected:
        raise ValueError(f"The graph takes {_describe(expected)}, not {_describe(given)}")


def _describe(specs: Mapping[str, TensorSpec]) -> str:
    return ", ".join(f"{name}: {spec}" for name, spec in specs.items()) or "nothing"
