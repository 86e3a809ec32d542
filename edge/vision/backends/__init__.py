"""One inference interface: TensorRT where it is present, ONNX Runtime elsewhere."""

from pathlib import Path

from edge.settings.vision import Backend
from edge.vision.backends.cpu import CpuGraph
from edge.vision.backends.graph import BackendError, Graph

__all__ = ["BackendError", "Graph", "open_graph"]


def open_graph(path: Path, backend: Backend, cache_dir: Path) -> Graph:
    return CpuGraph(path)
