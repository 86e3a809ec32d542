"""Opens the tiny graphs of the risk models and the recommender."""

from pathlib import Path
from typing import Any

from edge.errors import UserError


def open_small_graph(path: Path) -> Any:
    """On one CPU thread, since anything more would cost more than the graph does."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no other base.
        raise UserError(
            f"Cannot load {path}: {error}. Check the path, or train it again."
        ) from error
