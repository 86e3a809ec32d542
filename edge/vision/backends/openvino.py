"""Runs a graph on an x86-64 CPU with OpenVINO, in bfloat16 where the CPU has it."""

import sys
import threading
from pathlib import Path

from edge.vision.backends.graph import Tensors

# Importing OpenVINO's converter reports to its maker. The station talks only to its own broker.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino  # noqa: E402


class OpenVinoGraph:
    backend = "openvino"

    def __init__(self, path: Path, exact: bool) -> None:
        # Pinned threads could not step aside for the MAVLink loop.
        options: dict[str, object] = {"ENABLE_CPU_PINNING": False, "ENABLE_HYPER_THREADING": True}
        if exact:
            options["INFERENCE_PRECISION_HINT"] = "f32"
        self._request = openvino.Core().compile_model(path, "CPU", options).create_infer_request()
        self._running = threading.Lock()

    def run(self, inputs: Tensors) -> Tensors:
        with self._running:
            outputs = self._request.infer(inputs)
        return {port.any_name: array for port, array in outputs.items()}
