"""The engine cache. An engine fits one graph, one TensorRT and one board, so it is built there."""

import hashlib
import json
import logging
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import onnx

from edge.vision.backends import builder
from edge.vision.backends.agreement import check_agreement
from edge.vision.backends.cpu import CpuGraph
from edge.vision.backends.device import Device
from edge.vision.backends.gpu import GpuGraph
from edge.vision.backends.graph import BackendError

BUILD_TIMEOUT_S = 3600
BOARD_FILES = (Path("/etc/nv_tegra_release"), Path("/sys/firmware/devicetree/base/model"))

log = logging.getLogger(__name__)


def open_engine(trt: ModuleType, device: Device, graph_path: Path, cache_dir: Path) -> GpuGraph:
    """Load the cached engine or build one. Either must agree with ONNX Runtime to be served."""

    def load(engine_path: Path) -> GpuGraph:
        graph = GpuGraph(trt, device, engine_path.read_bytes())
        check_agreement(graph, CpuGraph(graph_path), graph.input_specs)
        return graph

    # Crops' graphs share file names, so the folder tells them apart.
    slot = hashlib.sha256(bytes(graph_path.resolve())).hexdigest()[:8]
    cached = cache_dir / f"{slot}-{cache_key(trt, device, graph_path)}.engine"
    if cached.exists():
        try:
            return load(cached)
        except BackendError as error:
            log.warning("Rebuilding the engine for %s: %s", graph_path.name, str(error))

    log.info("Building a TensorRT engine for %s, which can take minutes", graph_path.name)
    cache_dir.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=cache_dir, prefix="building-") as folder:
        built = Path(folder) / cached.name
        build_in_child(trt, graph_path, built)
        graph = load(built)
        for outdated in cache_dir.glob(f"{slot}-*.engine"):
            outdated.unlink(missing_ok=True)
        built.replace(cached)
    return graph


def build_in_child(trt: ModuleType, graph_path: Path, engine_path: Path) -> None:
    command = [sys.executable, builder.__file__, trt.__name__, str(graph_path), str(engine_path)]
    try:
        child = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=BUILD_TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        raise BackendError(f"the build took over {BUILD_TIMEOUT_S} s") from None
    if child.returncode < 0:
        raise BackendError(f"the build died of signal {-child.returncode}; memory may be short")
    if child.returncode:
        raise BackendError(" ".join(child.stderr.splitlines()[-3:]))


def cache_key(trt: ModuleType, device: Device, graph_path: Path) -> str:
    parts = [
        [_sha256(file) for file in (graph_path, *_weight_files(graph_path))],
        [trt.__name__, trt.__version__, builder.BUILD_OPTIONS],
        device.identity(),
        [_sha256(file) for file in BOARD_FILES if file.exists()],
    ]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _weight_files(graph_path: Path) -> list[Path]:
    graph = onnx.load(graph_path, load_external_data=False).graph
    constants = [attribute.t for node in graph.node for attribute in node.attribute]
    return sorted(
        {
            graph_path.parent / entry.value
            for tensor in (*graph.initializer, *constants)
            for entry in tensor.external_data
            if entry.key == "location"
        }
    )


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
