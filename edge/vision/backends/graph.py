"""What every inference back end offers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]


class BackendError(RuntimeError):
    """TensorRT or CUDA could not build, load or run a graph."""


class Graph(Protocol):
    @property
    def backend(self) -> str:
        """What really runs the graph: `tensorrt` or `onnxruntime`."""

    def run(self, inputs: Tensors) -> Tensors:
        """Return every output by name, in arrays that the caller may keep."""


@dataclass(frozen=True)
class TensorSpec:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def check_inputs(expected: Mapping[str, TensorSpec], inputs: Tensors) -> None:
    """Refuse what a copy into a GPU buffer would silently cast or broadcast."""
    given = {name: TensorSpec(array.shape, array.dtype) for name, array in inputs.items()}
    if given != expected:
        raise ValueError(f"The graph takes {_describe(expected)}, not {_describe(given)}")


def _describe(specs: Mapping[str, TensorSpec]) -> str:
    return ", ".join(f"{name}: {spec}" for name, spec in specs.items()) or "nothing"
