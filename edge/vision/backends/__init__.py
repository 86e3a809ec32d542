"""One inference interface: TensorRT where it is present, ONNX Runtime elsewhere."""

import logging
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from edge.errors import UserError
from edge.settings.vision import Backend
from edge.vision.backends.cpu import CpuGraph
from edge.vision.backends.device import Device
from edge.vision.backends.engines import open_engine
from edge.vision.backends.graph import BackendError, Graph, Tensors

__all__ = ["BackendError", "Graph", "open_graph"]

OLDEST_TENSORRT = (10, 3)

log = logging.getLogger(__name__)


def open_graph(path: Path, backend: Backend, cache_dir: Path) -> Graph:
    """Open an ONNX graph with static shapes. TensorRT's first build of it can take minutes."""
    if backend != "tensorrt" and (backend != "auto" or find_spec("tensorrt") is None):
        return _open_on_cpu(path, backend)
    try:
        graph = _open_on_gpu(path, cache_dir)
    except (BackendError, ImportError, OSError) as error:
        if backend == "auto":
            return _step_down(path, error)
        raise UserError(
            f"vision.backend is tensorrt, but TensorRT cannot run {path.name}: {error}. It needs a"
            " GPU, TensorRT 10.3 or later and cuda-bindings (on a Jetson, in a virtual environment"
            " made with --system-site-packages). Set vision.backend to auto to allow the CPU."
        ) from error
    return _GpuUntilItFails(graph, path) if backend == "auto" else graph


def _open_on_cpu(path: Path, backend: Backend) -> Graph:
    if backend != "onnxruntime" and find_spec("openvino"):
        from edge.vision.backends.openvino import OpenVinoGraph

        return OpenVinoGraph(path)
    if backend == "openvino":
        raise UserError("vision.backend is openvino, which is not installed. Set it to auto.")
    return CpuGraph(path)


def _open_on_gpu(path: Path, cache_dir: Path) -> Graph:
    trt = import_module("tensorrt")
    if tuple(int(part) for part in trt.__version__.split(".")[:2]) < OLDEST_TENSORRT:
        raise BackendError(f"TensorRT {trt.__version__} is too old")
    return open_engine(trt, Device(import_module("cuda.bindings.runtime")), path, cache_dir)


def _step_down(path: Path, error: Exception) -> Graph:
    # A log record that held the error itself would keep the failed engine's memory alive.
    log.warning("Running %s on the CPU, as TensorRT failed: %s", path.name, str(error))
    return CpuGraph(path)


class _GpuUntilItFails:
    """Most CUDA faults last until the process ends, so the first moves the graph to the CPU."""

    def __init__(self, graph: Graph, path: Path) -> None:
        self._graph = graph
        self._path = path

    @property
    def backend(self) -> str:
        return self._graph.backend

    def run(self, inputs: Tensors) -> Tensors:
        try:
            return self._graph.run(inputs)
        except BackendError as error:
            self._graph = _step_down(self._path, error)
        return self._graph.run(inputs)
