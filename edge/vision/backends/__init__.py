"""One inference interface: TensorRT where it is present, the CPU elsewhere."""

from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from edge.errors import UserError
from edge.settings.vision import Backend
from edge.vision.backends.cpu import CpuGraph
from edge.vision.backends.graph import BackendError, Graph, WrongAnswers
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
    plan = plan or Plan(path.stem)
    on_cpu = partial(_open_on_cpu, path, backend, plan)
    if not wants_gpu(backend):
        return on_cpu()
    try:
        return Ladder(path, cache_dir, plan, on_cpu if backend == "auto" else None)
    except BackendError as error:
        raise UserError(
            f"vision.backend is tensorrt, but TensorRT cannot run {path.name}: {error}. It needs a"
            " GPU, TensorRT 10.3 or later and cuda-bindings (on a Jetson, in a virtual environment"
            " made with --system-site-packages). Set vision.backend to auto to allow the CPU."
        ) from error


def wants_gpu(backend: Backend) -> bool:
    return backend == "tensorrt" or (backend == "auto" and find_spec("tensorrt") is not None)


def _open_on_cpu(path: Path, backend: Backend, plan: Plan) -> Graph:
    if backend != "onnxruntime" and find_spec("openvino"):
        from edge.vision.backends.openvino import OpenVinoGraph

        if plan.precisions[0] != "fp32":
            with suppress(WrongAnswers):
                plan.prove(graph := OpenVinoGraph(path, exact=False), "fp16")
                return graph
        return OpenVinoGraph(path, exact=True)
    if backend == "openvino":
        raise UserError("vision.backend is openvino, which is not installed. Set it to auto.")
    return CpuGraph(path)
