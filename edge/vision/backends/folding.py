"""Works out a graph's constant parts, so that its weights and activations can be told apart."""

from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxruntime


def folded(path: Path) -> onnx.ModelProto:
    """The graph with plain FP32 weights, batch norms merged into them, and no shape arithmetic."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # The basic level keeps to standard operators.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with TemporaryDirectory() as scratch:
        whole, result = Path(scratch) / "whole.onnx", Path(scratch) / "folded.onnx"
        onnx.save(onnx.load(path), whole)  # Takes in weights that lie in files of their own.
        options.optimized_model_filepath = str(result)
        onnxruntime.InferenceSession(
            str(whole),
            options,
            providers=["CPUExecutionProvider"],
            # It would wrap each linear layer in reshapes, which hide attention from TensorRT.
            disabled_optimizers=["MatMulAddFusion"],
        )
        model = onnx.load(result)
    # ONNX Runtime declares all its own operator sets in whatever it writes.
    for opset in [opset for opset in model.opset_import if opset.domain]:
        model.opset_import.remove(opset)
    return onnx.shape_inference.infer_shapes(model)
