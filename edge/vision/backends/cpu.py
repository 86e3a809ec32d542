"""Runs a graph on the CPU with ONNX Runtime."""

import os
from pathlib import Path

import onnxruntime

from edge.vision.backends.graph import Tensors

MAX_THREADS = 8


class CpuGraph:
    backend = "onnxruntime"

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        # Left to choose, ONNX Runtime pins threads to cores that a power mode may have turned off.
        options.intra_op_num_threads = min(os.cpu_count() or 1, MAX_THREADS)
        # Spinning threads would take the cores that the MAVLink loop needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.inter_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            str(path), options, providers=["CPUExecutionProvider"]
        )
        self._output_names = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Tensors) -> Tensors:
        outputs = self._session.run(self._output_names, inputs)
        return dict(zip(self._output_names, outputs, strict=True))
