"""What is asked of TensorRT for one graph, and what came of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from edge.settings.vision import Precision
from edge.vision.backends.graph import Graph, Tensors

Building = Literal["nothing", "missing", "refused too"]
"""Which engines may be built: a refused one costs minutes, so only a technician retries it."""


class Calibration(Protocol):
    """Real inputs for INT8. Either method raises BackendError when there are none."""

    def identity(self) -> str:
        """Quick to work out, and different whenever the batches would be."""

    def batches(self) -> list[Tensors]: ...


@dataclass(frozen=True)
class Plan:
    name: str
    """Names the graph in messages, and its engines in the cache."""
    precisions: tuple[Precision, ...] = ("fp32",)
    """In the order to try."""
    prove: Callable[[Graph, Precision], None] = lambda graph, precision: None
    """Raises BackendError unless a loaded engine gives known answers."""
    calibration: Calibration | None = None
    building: Building = "missing"


@dataclass(frozen=True)
class Serving:
    backend: str
    precision: Precision | None = None
    """Of a TensorRT engine."""
    passed_over: tuple[str, ...] = ()
    """Why each faster choice is not in use."""

    def __str__(self) -> str:
        return f"{self.backend} {self.precision}" if self.precision else self.backend
