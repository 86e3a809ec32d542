"""Serves a graph from the first of INT8, FP16, FP32 and the CPU that works, and says which."""

import contextlib
import logging
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from weakref import WeakValueDictionary

from edge.vision.backends.child import ChildGraph
from edge.vision.backends.device import Device
from edge.vision.backends.engines import Engines
from edge.vision.backends.gpu import GpuGraph
from edge.vision.backends.graph import BackendError, Graph, Tensors, WrongAnswers
from edge.vision.backends.plan import Plan, Serving

OLDEST_TENSORRT = (10, 3)

log = logging.getLogger(__name__)

_open: WeakValueDictionary[str, "Ladder"] = WeakValueDictionary()


class Ladder:
    """With no `on_cpu`, the failure of the last engine is raised as a BackendError."""

    def __init__(
        self, path: Path, cache_dir: Path, plan: Plan, on_cpu: Callable[[], Graph] | None
    ) -> None:
        self._name = plan.name
        self._path = path
        self._may_leave_gpu = on_cpu is not None
        self._passed_over: tuple[str, ...] = ()
        self.graph: Graph
        try:
            self._engines = Engines(*open_gpu(), path, cache_dir, plan)
            self._open_engine(plan)
        except (BackendError, OSError) as error:
            if on_cpu is None:
                raise BackendError(str(error)) from error
            self._leave_gpu(str(error), on_cpu)
        _open[plan.name] = self

    @property
    def backend(self) -> str:
        return self.graph.backend

    def run(self, inputs: Tensors) -> Tensors:
        try:
            return self.graph.run(inputs)
        except BackendError as error:
            if self.serving.precision is None:
                raise
            if isinstance(error, WrongAnswers):
                self._engines.refuse(self.serving.precision, str(error))
            if not self._may_leave_gpu:
                raise
            # Most CUDA faults last until the process ends, and a build would take minutes.
            reason = f"{self.serving.precision} in use: {error}"
            self._leave_gpu(reason, lambda: ChildGraph(self._path))
        return self.graph.run(inputs)

    def _open_engine(self, plan: Plan) -> None:
        for precision in plan.precisions:
            try:
                self.graph = self._engines.open(precision)
            except BackendError as error:
                if precision == plan.precisions[-1]:
                    raise BackendError(f"{precision}: {error}") from error
                self._pass_over(f"{precision}: {error}", "the next precision")
            else:
                self.serving = Serving(self.backend, precision, self._passed_over)
                log.info("%s runs on %s.", self._name, str(self.serving))
                return

    def _leave_gpu(self, reason: str, on_cpu: Callable[[], Graph]) -> None:
        self._pass_over(reason, "the CPU")
        self.graph = on_cpu()
        self.serving = Serving(self.backend, None, self._passed_over)

    def _pass_over(self, reason: str, successor: str) -> None:
        # Text alone: a log record that held the error would keep the failed engine's memory alive.
        log.warning("%s steps down to %s. %s", self._name, successor, reason)
        self._passed_over += (reason,)


def open_gpu() -> tuple[ModuleType, Device]:
    try:
        trt, cudart = import_module("tensorrt"), import_module("cuda.bindings.runtime")
    except (ImportError, OSError) as error:
        raise BackendError(str(error)) from error
    if tuple(int(part) for part in trt.__version__.split(".")[:2]) < OLDEST_TENSORRT:
        raise BackendError(f"TensorRT {trt.__version__} is too old")
    return trt, Device(cudart)


def serving(graph: Graph) -> Serving:
    return graph.serving if isinstance(graph, Ladder) else Serving(graph.backend)


def engines_in_use() -> dict[str, Serving]:
    """Each graph that this process holds open and meant for TensorRT."""
    return {name: ladder.serving for name, ladder in _open.copy().items()}


@dataclass(frozen=True)
class Chain:
    """Feeds `first`'s one output to `second` as its pixels. Between engines it stays on the GPU."""

    first: Graph
    second: Graph

    @property
    def backend(self) -> str:
        return self.second.backend

    def run(self, inputs: Tensors) -> Tensors:
        raw = {"pixels": inputs["pixels"]}
        others = {name: array for name, array in inputs.items() if name != "pixels"}
        first, second = _engine(self.first), _engine(self.second)
        if first and second:
            # After a fault they run apart, so that the faulty one steps down.
            with contextlib.suppress(BackendError):
                return second.run_after(first, raw, others)
        [pixels] = self.first.run(raw).values()
        return self.second.run({"pixels": pixels, **others})


def _engine(graph: Graph) -> GpuGraph | None:
    return graph.graph if isinstance(graph, Ladder) and isinstance(graph.graph, GpuGraph) else None
