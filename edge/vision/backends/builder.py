"""Turns an ONNX graph into a TensorRT engine.

The station runs this file as a program of its own, `builder.py MODULE GRAPH ENGINE`, so that the
builder's memory returns to the system and its crashes stay there. It imports nothing from `edge`.
"""

import importlib
import logging
import os
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

# Uncapped, the builder may take all device memory, which on a Jetson is the system's RAM.
WORKSPACE_BYTES = 1 << 30
BUILD_OPTIONS = f"strongly typed, no TF32, workspace {WORKSPACE_BYTES}"
"""Part of the cache key: it must change whenever `build_engine` would build differently."""

log = logging.getLogger(__name__)


def build_engine(trt: ModuleType, graph_path: Path) -> bytes:
    """Build with `trt`, which is `tensorrt` or `tensorrt_rtx`. The graph sets the precision."""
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
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise RuntimeError(f"TensorRT found no way to build {graph_path.name}")
    return bytes(engine)


@cache
def trt_logger(trt: ModuleType) -> Any:
    """TensorRT keeps its first logger for the life of the process, so there is only one."""

    class Forwarder(trt.ILogger):  # type: ignore[misc, name-defined]
        def log(self, severity: Any, message: str) -> None:
            is_error = int(severity) <= int(trt.ILogger.Severity.ERROR)
            log.log(logging.WARNING if is_error else logging.DEBUG, "TensorRT: %s", message)

    return Forwarder()


def _main(module_name: str, graph_path: str, engine_path: str) -> None:
    try:
        engine = build_engine(importlib.import_module(module_name), Path(graph_path))
        with Path(engine_path).open("wb") as file:
            file.write(engine)
            file.flush()
            os.fsync(file.fileno())
    except (RuntimeError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _main(*sys.argv[1:])
