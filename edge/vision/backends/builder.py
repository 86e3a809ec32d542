"""Turns an ONNX graph into a TensorRT engine.

The station runs this module as a program of its own, so that the builder's memory returns to the
system and its crashes stay there.
"""

import ctypes
import importlib
import logging
import os
import signal
import sys
import warnings
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

# Uncapped, the builder may take all device memory, which on a Jetson is the system's RAM.
WORKSPACE_BYTES = 1 << 30
BUILD_OPTIONS = f"strongly typed, no TF32, workspace {WORKSPACE_BYTES}, rewrite 1"
"""Part of the cache key: it must change whenever an engine would be built differently."""

ENGINE, TIMINGS, CALIBRATION = "engine", "timings", "calibration.npz"
"""Files in a build's folder. The timings are read if they are there, and written back."""

_PR_SET_PDEATHSIG = 1

log = logging.getLogger(__name__)


def build_engine(trt: ModuleType, graph_path: Path, timings: bytes) -> tuple[bytes, bytes]:
    """The engine, and the kernel timings that speed up later builds. The graph sets the precision.

    `trt` is `tensorrt` or `tensorrt_rtx`.
    """
    builder = trt.Builder(trt_logger(trt))
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, trt_logger(trt))
    if not parser.parse_from_file(str(graph_path)):
        errors = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise RuntimeError(f"TensorRT cannot read {graph_path.name}: {errors}")
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    # TF32 keeps 10 mantissa bits, too few for the histograms that enhancement multiplies out.
    config.clear_flag(trt.BuilderFlag.TF32)
    timing_cache = _attach_timings(config, timings) or _attach_timings(config, b"")
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise RuntimeError(f"TensorRT found no way to build {graph_path.name}")
    return bytes(engine), bytes(timing_cache.serialize()) if timing_cache else b""


def _attach_timings(config: Any, timings: bytes) -> Any | None:
    timing_cache = config.create_timing_cache(timings)
    accepted = timing_cache is not None and config.set_timing_cache(timing_cache, False)
    return timing_cache if accepted else None


@cache
def trt_logger(trt: ModuleType) -> Any:
    """TensorRT keeps its first logger for the life of the process, so there is only one."""

    class Forwarder(trt.ILogger):  # type: ignore[misc, name-defined]
        def log(self, severity: Any, message: str) -> None:
            is_error = int(severity) <= int(trt.ILogger.Severity.ERROR)
            log.log(logging.WARNING if is_error else logging.DEBUG, "TensorRT: %s", message)

    return Forwarder()


def rewritten(graph_path: Path, precision: str, folder: Path) -> Path:
    """The graph in that precision. FP32, the last resort, is left just as it was shipped."""
    if precision == "fp32":
        return graph_path
    from edge.vision.backends import half, int8

    path = folder / graph_path.name
    if precision == "fp16":
        half.write_half(graph_path, path)
    else:
        int8.write_int8(graph_path, folder / CALIBRATION, path)
    return path


def _build(module_name: str, graph_path: Path, precision: str, folder: Path) -> None:
    trt = importlib.import_module(module_name)
    timings = (folder / TIMINGS).read_bytes() if (folder / TIMINGS).exists() else b""
    built = build_engine(trt, rewritten(graph_path, precision, folder), timings)
    for name, content in zip((ENGINE, TIMINGS), built, strict=True):
        with (folder / name).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())


def main() -> None:
    module_name, graph_path, precision, folder = sys.argv[1:]
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # A stopped station leaves no build.
    os.nice(10)
    warnings.simplefilter("ignore")  # The last lines printed are taken for the cause of a failure.
    try:
        _build(module_name, Path(graph_path), precision, Path(folder))
    except (RuntimeError, OSError) as error:
        sys.exit(str(error))
