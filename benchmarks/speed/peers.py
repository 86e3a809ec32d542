"""The same enhancement and hybrid on every tile, by each off-the-shelf means."""

import os
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

from edge.settings.station import Settings
from edge.vision.backbone import joined_graph
from edge.vision.backends.cpu import CpuGraph
from edge.vision.backends.folding import folded
from edge.vision.backends.openvino import openvino
from edge.vision.bundle import SHIPPED, read_manifest
from edge.vision.images import Image, decode_image
from edge.vision.tiles import TILE_PX, cut, tile_boxes

Run = Callable[[Image], object]

_BUNDLE = SHIPPED / "maize"
_CALIBRATION_TILES = 32


def tiles_of(jpeg: bytes) -> Image:
    rgb = decode_image(jpeg)
    return np.stack([cut(rgb, box) for box in tile_boxes(*rgb.shape[1::-1], TILE_PX)])


def peers(calibration: bytes) -> dict[str, Callable[[bytes], float]]:
    """Each gives its seconds for a frame. All get the fastest enhancement, on every core."""
    enhance = _on_all_cores(_BUNDLE / "enhancement.onnx", "f32")
    manifest = read_manifest(_BUNDLE)
    file, cache_dir = manifest.graphs["classifier"], Settings().cache_dir
    hybrid = joined_graph(_BUNDLE / "classifier.onnx", file, None, cache_dir)
    quantised = _quantised(hybrid, enhance(tiles_of(calibration)[:_CALIBRATION_TILES]))
    session = CpuGraph(hybrid)
    classifiers: dict[str, Run] = {
        "PyTorch": _pytorch(len(manifest.classes)),
        "ONNX Runtime": lambda tiles: [session.run({"pixels": tile[None]}) for tile in tiles],
        "OpenVINO": _on_all_cores(hybrid),
        "OpenVINO INT8": _on_all_cores(quantised),
    }

    def timed(classify: Run, runs: int) -> Callable[[bytes], float]:
        def seconds(jpeg: bytes) -> float:
            classify(tiles_of(calibration)[:8])
            return min(
                timeit.repeat(lambda: classify(enhance(tiles_of(jpeg))), repeat=runs, number=1)
            )

        return seconds

    # The one to beat gets the best of three runs.
    return {
        name: timed(classify, 3 if "INT8" in name else 1) for name, classify in classifiers.items()
    }


def _on_all_cores(model: "Path | openvino.Model", precision: str | None = None) -> Run:
    options = {"PERFORMANCE_HINT": "THROUGHPUT", "NUM_STREAMS": os.cpu_count()}
    options |= {"INFERENCE_PRECISION_HINT": precision} if precision else {}
    requests = openvino.AsyncInferQueue(openvino.Core().compile_model(model, "CPU", options))

    def run(tiles: Image) -> Image:
        outputs = {}
        requests.set_callback(
            lambda request, place: outputs.update({place: request.output_tensors[0].data.copy()})
        )
        for place, tile in enumerate(tiles):
            requests.start_async(tile[None], place)
        requests.wait_all()
        return np.concatenate([outputs[place] for place in range(len(tiles))])

    return run


def _quantised(hybrid: Path, tiles: Image) -> "openvino.Model":
    path = hybrid.with_name("int8-peer.xml")
    if not path.exists():
        sys.modules["openvino_telemetry"] = None  # NNCF would report to its maker.
        import nncf

        model = nncf.quantize(
            # Unfolded, the weights would pass for activations, and INT8 would gain nothing.
            openvino.Core().read_model(folded(hybrid).SerializeToString()),
            nncf.Dataset(list(tiles[:, None])),
            subset_size=len(tiles),
            model_type=nncf.ModelType.TRANSFORMER,
        )
        openvino.save_model(model, path, compress_to_fp16=False)
    return openvino.Core().read_model(path)


def _pytorch(classes: int) -> Run:
    """The head's weights are untrained, which changes no timing."""
    import torch

    from export.networks.hybrid import Hybrid

    network = Hybrid(classes, 0).eval()

    @torch.inference_mode()
    def run(tiles: Image) -> object:
        return [network(batch) for batch in torch.from_numpy(tiles).split(4)]

    return run
