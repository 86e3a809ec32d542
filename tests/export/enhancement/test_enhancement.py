import cv2
import numpy as np
import onnx
import pytest
from scipy import ndimage, signal

from edge.vision.backends import open_graph
from export.enhancement import enhancement_graph


def scipy_adaptive_median(grey):
    result = ndimage.median_filter(grey, 5, mode="nearest")
    decided = np.zeros(grey.shape, bool)
    for size in (3, 5):
        low, median, high = (
            rank(grey, size, mode="nearest")
            for rank in (ndimage.minimum_filter, ndimage.median_filter, ndimage.maximum_filter)
        )
        usable = (low < median) & (median < high) & ~decided
        result[usable] = np.where((low < grey) & (grey < high), grey, median)[usable]
        decided |= usable
    return result


def scipy_wiener(grey):
    with np.errstate(all="ignore"):  # SciPy divides 0 by 0 on a black tile.
        return np.nan_to_num(signal.wiener(grey.astype(float), 3)).round().astype(np.uint8)


ORACLES = {
    "adaptive_median": scipy_adaptive_median,
    "clahe": cv2.createCLAHE(2.0, (4, 4)).apply,
    "wiener": scipy_wiener,
}


def tiles():
    random = np.random.default_rng(0)
    noise = random.integers(0, 256, (224, 224, 3), np.uint8)
    smooth = cv2.resize(noise[:6, :6], (224, 224), interpolation=cv2.INTER_CUBIC)
    peppered = smooth.copy()
    peppered[random.random((224, 224)) < 0.2] = 0
    peppered[random.random((224, 224)) < 0.2] = 255
    return [noise, smooth, peppered, smooth // 16, np.zeros_like(noise), np.full_like(noise, 255)]


@pytest.mark.parametrize(
    "filters", [(), ("adaptive_median",), ("clahe",), ("wiener",), ("adaptive_median", "clahe")]
)
def test_graph_is_within_one_grey_level_of_opencv_and_scipy(filters, tmp_path):
    onnx.save(enhancement_graph(filters), tmp_path / "graph.onnx")
    graph = open_graph(tmp_path / "graph.onnx", "onnxruntime", tmp_path)
    for tile in tiles():
        filtered = grey = cv2.cvtColor(tile, cv2.COLOR_RGB2GRAY)
        for name in filters:
            filtered = ORACLES[name](filtered)
        expected = np.clip(tile + (filtered.astype(int) - grey)[..., None], 0, 255)
        error = np.abs(graph.run({"pixels": tile[None]})["enhanced"][0] - expected)
        assert error.max() <= bool({"clahe", "wiener"} & set(filters))
