"""The engine cache. An engine fits one graph, one TensorRT and one board, so it is built there."""

import contextlib
import fcntl
import glob
import hashlib
import json
import logging
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import numpy as np

from edge.settings.vision import Precision
from edge.vision.backbone import sha256_of
from edge.vision.backends import builder
from edge.vision.backends.agreement import check_agreement, check_same_calls
from edge.vision.backends.child import WORKING_FOLDER, command_for
from edge.vision.backends.cpu import CpuGraph
from edge.vision.backends.device import Device
from edge.vision.backends.gpu import GpuGraph
from edge.vision.backends.graph import BackendError, Tensors, WrongAnswers
from edge.vision.backends.plan import Calibration, Plan

BUILD_TIMEOUT_S = 3600
BOARD_FILES = (Path("/etc/nv_tegra_release"), Path("/sys/firmware/devicetree/base/model"))
NOT_BUILT = "the engine has not been built"

log = logging.getLogger(__name__)


class Unbuildable(BackendError):
    """TensorRT turned the graph down."""


class Engines:
    """One graph's engines, a file for each precision."""

    def __init__(
        self, trt: ModuleType, device: Device, graph_path: Path, cache_dir: Path, plan: Plan
    ) -> None:
        self._trt = trt
        self._device = device
        self._graph_path = graph_path
        self._cache_dir = cache_dir
        self._plan = plan
        self._key = cache_key(trt, device, graph_path)

    def open(self, precision: Precision) -> GpuGraph:
        """Load the cached engine or build one. Either must prove itself to be served."""
        path = self._path(precision)
        refusal = path.with_suffix(".refused")
        # FP32, the GPU's last chance, is tried again at every start.
        retry = {"nothing": False, "missing": precision == "fp32", "refused too": True}
        if refusal.exists() and not retry[self._plan.building]:
            raise BackendError(refusal.read_text("utf-8"))
        if path.exists():
            try:
                return self._load(path, precision)
            except BackendError as error:
                if self._plan.building == "nothing":
                    raise
                log.warning("Rebuilding the engine for %s: %s", self._plan.name, str(error))
                path.unlink(missing_ok=True)
        if self._plan.building == "nothing":
            raise BackendError(NOT_BUILT)
        with _sole_build(self._cache_dir) as folder:
            if path.exists():  # Another process built it while this one waited.
                return self._load(path, precision)
            try:
                return self._build(precision, folder, path)
            except (Unbuildable, WrongAnswers) as error:
                self.refuse(precision, str(error))
                raise

    def refuse(self, precision: Precision, reason: str) -> None:
        """Spare later starts the same minutes, and leave the reason for `doctor`."""
        with contextlib.suppress(OSError, BackendError):
            self._forget(precision)
            self._path(precision).with_suffix(".refused").write_text(reason, "utf-8")

    def _build(self, precision: Precision, folder: Path, path: Path) -> GpuGraph:
        log.info("Building %s in %s, which can take minutes.", self._plan.name, precision)
        batches = self._calibration().batches() if precision == "int8" else []
        setting_ranges, held_out = batches[::2], batches[1::2]
        if batches:
            save_batches(setting_ranges, folder / builder.CALIBRATION)
        timings = self._cache_dir / f"{_digest(_platform(self._trt, self._device))}.timings"
        if timings.exists():
            shutil.copyfile(timings, folder / builder.TIMINGS)
        build_in_child(self._trt, self._graph_path, precision, folder)
        graph = self._load(folder / builder.ENGINE, precision)
        if batches:
            check_same_calls(graph, CpuGraph(self._graph_path), held_out)
        else:
            check_agreement(graph, CpuGraph(self._graph_path), graph.input_specs, precision)
        self._forget(precision)
        (folder / builder.ENGINE).replace(path)
        # Only now: timings from a wrong engine would lead the next build to the same kernels.
        (folder / builder.TIMINGS).replace(timings)
        return graph

    def _load(self, path: Path, precision: Precision) -> GpuGraph:
        graph = GpuGraph(self._trt, self._device, path.read_bytes())
        self._plan.prove(graph, precision)
        return graph

    def _path(self, precision: Precision) -> Path:
        photos = self._calibration().identity() if precision == "int8" else None
        key = _digest([self._key, photos])
        return self._cache_dir / f"{self._plan.name}.{precision}.{key}.engine"

    def _forget(self, precision: Precision) -> None:
        for outdated in self._cache_dir.glob(f"{glob.escape(self._plan.name)}.{precision}.*"):
            outdated.unlink(missing_ok=True)

    def _calibration(self) -> Calibration:
        if self._plan.calibration is None:
            raise BackendError("vision.calibration_photos names no folder for this crop")
        return self._plan.calibration


def save_batches(batches: list[Tensors], path: Path) -> None:
    stacked = {name: np.stack([batch[name] for batch in batches]) for name in batches[0]}
    np.savez(path, **stacked)  # type: ignore[arg-type]


def build_in_child(trt: ModuleType, graph_path: Path, precision: Precision, folder: Path) -> None:
    job = [trt.__name__, str(graph_path.absolute()), precision, str(folder.absolute())]
    try:
        child = subprocess.run(
            command_for(builder.main, *job),
            cwd=WORKING_FOLDER,
            # Libraries' scratch files are then swept away with the folder.
            env={**os.environ, "TMPDIR": str(folder.absolute())},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=BUILD_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise BackendError(f"the build took over {BUILD_TIMEOUT_S} s") from None
    if child.returncode < 0:
        raise BackendError(f"the build died of signal {-child.returncode}; memory may be short")
    if child.returncode:
        raise Unbuildable(" ".join(child.stderr.splitlines()[-3:]))


def cache_key(trt: ModuleType, device: Device, graph_path: Path) -> str:
    files = [sha256_of(file) for file in (graph_path, *_weight_files(graph_path))]
    return _digest([files, builder.BUILD_OPTIONS, _platform(trt, device)])


@contextlib.contextmanager
def _sole_build(cache_dir: Path) -> Iterator[Path]:
    """Two builds at once would exhaust a small board's memory, and mistime each other's kernels."""
    cache_dir.mkdir(parents=True, exist_ok=True)
    lock = os.open(cache_dir, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for abandoned in cache_dir.glob("building-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with TemporaryDirectory(dir=cache_dir, prefix="building-") as folder:
            yield Path(folder)
    finally:
        os.close(lock)


def _platform(trt: ModuleType, device: Device) -> list[str]:
    board = [sha256_of(file) for file in BOARD_FILES if file.exists()]
    return [trt.__name__, trt.__version__, *device.identity(), *board]


def _weight_files(graph_path: Path) -> list[Path]:
    import onnx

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


def _digest(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
