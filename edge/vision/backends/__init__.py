"""One inference interface: TensorRT where it is present, the CPU elsewhere."""

from importlib.util import find_spec
from pathlib import Path

from edge.errors import UserError
from edge.settings.vision import Backend
from edge.vision.backends.cpu import CpuGraph
from edge.vision.backends.graph import BackendError, Graph
from edge.vision.backends.ladder import Chain, Ladder, engines_in_use, serving
from edge.vision.backends.plan import Plan

__all__ = [
    "BackendError",
    "Chain",
    "Graph",
    "Plan",
    "engines_in_use",
    "open_graph",
    "serving",
    "wants_gpu",
]


def open_graph(path: Path, backend: Backend, cache_dir: Path, plan: Plan | None = None) -> Graph:
    """Open an ONNX graph with static shapes. TensorRT's first build of it can take minutes."""
    if not wants_gpu(backend):
        return _open_on_cpu(path, backend)
    on_cpu = (lambda: _open_on_cpu(path, backend)) if backend == "auto" else None
    try:
        return Ladder(path, cache_dir, plan or Plan(path.stem), on_cpu)
    except BackendError as error:
        raise UserError(
            f"vision.backend is tensorrt, but TensorRT cannot run {path.name}: {error}. It needs a"
            " GPU, TensorRT 10.3 or later and cuda-bindings (on a Jetson, in a virtual environment"
            " made with --system-site-packages). Set vision.backend to auto to allow the CPU."
        ) from error


def wants_gpu(backend: Backend) -> bool:
    return backend == "tensorrt" or (backend == "auto" and find_spec("tensorrt") is not None)


def _open_on_cpu(path: Path, backend: Backend) -> Graph:
    if backend != "onnxruntime" and find_spec("openvino"):
        from edge.vision.backends.openvino import OpenVinoGraph

        return OpenVinoGraph(path)
    if backend == "openvino":
        raise UserError("vision.backend is openvino, which is not installed. Set it to auto.")
    return CpuGraph(path)
