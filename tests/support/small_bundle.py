"""A bundle of tiny graphs, which opens in an instant."""

import numpy as np
import onnx
from onnx import numpy_helper

from edge.vision.backbone import sha256_of
from edge.vision.backends.cpu import CpuGraph
from edge.vision.bundle import SHIPPED, read_manifest, reference_figures, reference_tile
from edge.vision.manifest import GraphFile

HEADER = '<ir_version: 8, opset_import: ["" : 17]>'
ENHANCEMENT = """
invert (uint8[1, 224, 224, 3] pixels) => (uint8[1, 224, 224, 3] enhanced) <float top = {255.0}> {
    levels = Cast<to = 1>(pixels)
    inverted = Sub(top, levels)
    enhanced = Cast<to = 2>(inverted)
}"""
NETWORK = """
colours (uint8[1, 224, 224, 3] pixels) => (float[1, CLASSES] logits) {
    levels = Cast<to = 1>(pixels)
    colour = ReduceMean<axes = [1, 2], keepdims = 0>(levels)
    logits = MatMul(colour, weights)
}"""


def write_small_bundle(folder):
    folder.mkdir()
    manifest, graphs = read_manifest(SHIPPED / "maize"), {}
    network = NETWORK.replace("CLASSES", str(len(manifest.classes)))
    weights = np.random.default_rng(0).normal(0, 0.02, (3, len(manifest.classes)))
    for role, text in {
        "enhancement": ENHANCEMENT,
        "screener": network,
        "classifier": network,
    }.items():
        model, path = onnx.parser.parse_model(HEADER + text), folder / f"{role}.onnx"
        if text is network:
            model.graph.initializer.append(numpy_helper.from_array(np.float32(weights), "weights"))
        onnx.save(model, path)
        [output] = CpuGraph(path).run({"pixels": reference_tile()}).values()
        reference = tuple(reference_figures(output))
        graphs[role] = GraphFile(sha256=sha256_of(path), batch=1, reference=reference)
    small = manifest.model_copy(update={"graphs": graphs})
    (folder / "manifest.json").write_text(small.model_dump_json())
    return folder
