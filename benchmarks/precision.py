"""What FP16 and INT8 cost in accuracy, worked out on the CPU.

Example: python -m benchmarks.precision maize ../shared/data/images/maize_ccmt/val
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnxruntime
import typer

from edge.cli.common import parse_crop
from edge.settings.station import Settings
from edge.vision.backbone import joined_graph
from edge.vision.backends import builder
from edge.vision.backends.cpu import CpuGraph
from edge.vision.backends.engines import save_batches
from edge.vision.backends.graph import Tensors
from edge.vision.bundle import SHIPPED, read_manifest
from edge.vision.calibration import CalibrationPhotos
from tests.support.true_half import TrueHalf


def main(crop: str, photos: Path, batches: int = 64) -> None:
    folder = SHIPPED / parse_crop(crop)
    for role, file in read_manifest(folder).graphs.items():
        if role == "enhancement":
            continue
        path = folder / f"{role}.onnx"
        if file.backbone:
            path = joined_graph(path, file, None, Settings().cache_dir)
        enhancement = folder / "enhancement.onnx" if role == "classifier" else None
        cut = CalibrationPhotos(photos, path, enhancement).batches()[: 2 * batches]
        exact = CpuGraph(path)
        expected = np.stack([next(iter(exact.run(batch).values())) for batch in cut[1::2]])
        for precision in ("fp16", "int8"):
            actual = outputs(path, precision, cut[::2], cut[1::2])
            same = actual.argmax(axis=-1) == expected.argmax(axis=-1)
            noise = np.sqrt(np.mean((actual - expected) ** 2)) / expected.std()
            print(
                f"{role} {precision}: {same.mean():.1%} of {same.size} calls kept, "
                f"noise {noise:.2%}, largest error {np.abs(actual - expected).max():.3f}"
            )


def outputs(path: Path, precision: str, ranges: list[Tensors], judged: list[Tensors]) -> np.ndarray:
    with TemporaryDirectory() as scratch:
        save_batches(ranges, Path(scratch) / builder.CALIBRATION)
        rewritten = builder.rewritten(path, precision, Path(scratch))
        operators = [node.op_type for node in onnx.load(rewritten).graph.node]
        if layers := operators.count("QuantizeLinear") // 2:
            print(f"{layers} layers are in INT8")
        if precision == "fp16":
            rounded = TrueHalf(rewritten)
            return np.stack([next(iter(rounded.run(batch).values())) for batch in judged])
        # Fused, x86 INT8 kernels would add errors of their own.
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        session = onnxruntime.InferenceSession(rewritten, options)
        return np.stack([session.run(None, batch)[0] for batch in judged])


if __name__ == "__main__":
    typer.run(main)
