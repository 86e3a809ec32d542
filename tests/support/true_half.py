"""FP16 arithmetic on a CPU. ONNX Runtime computes an FP16 graph in FP32, which hides overflow."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

HALF, FLOAT = TensorProto.FLOAT16, TensorProto.FLOAT


class TrueHalf:
    """Runs a graph with every FP16 value really rounded to FP16.

    Sums inside one operator stay in FP32, as a GPU's tensor cores may or may not keep them.
    """

    backend = "rounded"

    def __init__(self, path):
        model = onnx.shape_inference.infer_shapes(
            onnx.load(path), check_type=True, strict_mode=True
        )
        graph = model.graph
        halves = {each.name for each in graph.value_info if each.type.tensor_type.elem_type == HALF}
        for weight in graph.initializer:
            if weight.data_type == HALF:
                widened = numpy_helper.to_array(weight).astype(np.float32)
                weight.CopyFrom(numpy_helper.from_array(widened, weight.name))
        nodes = [each for node in graph.node for each in _rounding(node, halves)]
        del graph.node[:], graph.value_info[:]
        graph.node.extend(nodes)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def run(self, inputs):
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, self._session.run(names, inputs), strict=True))


def _rounding(original, halves):
    node = onnx.NodeProto()
    node.CopyFrom(original)
    node.output[:] = [f"{name}.exact" if name in halves else name for name in original.output]
    if node.op_type == "Cast" and original.output[0] in halves:
        node = helper.make_node("Cast", node.input, node.output, to=FLOAT)
    yield node
    for name in halves.intersection(original.output):
        yield helper.make_node("Cast", [f"{name}.exact"], [f"{name}.rounded"], to=HALF)
        yield helper.make_node("Cast", [f"{name}.rounded"], [name], to=FLOAT)
