"""What a graph may use and still build on JetPack 6."""

import onnx

UINT8 = onnx.TensorProto.UINT8

# TensorRT-RTX accepts more than JetPack 6's TensorRT 10.3. Before adding an operator here, find
# it in docs/operators.md of onnx-tensorrt, and check that it needs no plugin.
OPERATORS = """
    Abs Add And ArgMax AveragePool BatchNormalization Cast Ceil Clip Concat Constant ConstantOfShape
    Conv ConvTranspose CumSum DequantizeLinear Div Equal Erf Exp Expand Flatten Floor Gather
    GatherElements Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual HardSigmoid HardSwish
    Identity LSTM LayerNormalization LeakyRelu Less LessOrEqual Log MatMul Max MaxPool Min Mod Mul
    Neg Not OneHot Or Pad Pow QuantizeLinear Range Reciprocal ReduceL2 ReduceMax ReduceMean
    ReduceMin ReduceSum Relu Reshape Resize Round Shape Sigmoid Slice Softmax Split Sqrt Squeeze Sub
    Sum Tanh Tile TopK Transpose Unsqueeze Where
"""


def check_fits_jetpack_6(path):
    model = onnx.load(path, load_external_data=False)
    assert {(each.domain, each.version) for each in model.opset_import} == {("", 17)}
    for tensor in model.graph.input:
        assert all(size.dim_value > 0 for size in tensor.type.tensor_type.shape.dim), tensor.name
    assert {node.op_type for node in model.graph.node} <= set(OPERATORS.split())
    settings = {
        (node.op_type, attribute.name, attribute.s or attribute.i)
        for node in model.graph.node
        for attribute in node.attribute
    }
    assert not settings & {("LSTM", "layout", 1), ("Resize", "mode", b"cubic")}
    inferred = onnx.shape_inference.infer_shapes(model).graph.value_info
    types = {value.name: value.type.tensor_type.elem_type for value in inferred}
    sums = [node.output[0] for node in model.graph.node if node.op_type == "CumSum"]
    assert all(types[name] == onnx.TensorProto.FLOAT for name in sums)
    pixels = {each.name for each in model.graph.input if each.type.tensor_type.elem_type == UINT8}
    assert {node.op_type for node in model.graph.node if pixels & {*node.input}} <= {"Cast"}
    assert UINT8 not in types.values()
    weights = {each.name: each for each in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type.endswith("uantizeLinear"):
            scale, zero_point = (onnx.numpy_helper.to_array(weights[n]) for n in node.input[1:])
            assert (zero_point.dtype, zero_point.any(), (scale > 0).all()) == ("int8", False, True)
