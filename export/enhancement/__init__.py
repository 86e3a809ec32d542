"""Image enhancement as ONNX graphs. Training and the station run the same graph."""

from collections.abc import Callable

import onnx
from onnx import TensorProto

from edge.vision.tiles import TILE_PX
from export.enhancement.clahe import clahe
from export.enhancement.graph import GraphBuilder
from export.enhancement.median import adaptive_median
from export.enhancement.wiener import wiener

Filter = Callable[[GraphBuilder, str], str]
"""Adds operations on a 1 x 1 x TILE_PX x TILE_PX image of whole grey levels, held as floats."""

FILTERS: dict[str, Filter] = {"adaptive_median": adaptive_median, "clahe": clahe, "wiener": wiener}


def enhancement_graph(filters: tuple[str, ...]) -> onnx.ModelProto:
    """Filters a tile's brightness and keeps its colour, which is what names a disease."""
    graph = GraphBuilder()
    rgb = graph.op("Transpose", graph.op("Cast", "pixels", to=TensorProto.FLOAT), perm=[0, 3, 1, 2])
    filtered = grey = _grey(graph, rgb)
    for name in filters:
        filtered = FILTERS[name](graph, filtered)
    rgb = graph.op("Clip", graph.op("Add", rgb, graph.op("Sub", filtered, grey)), 0.0, 255.0)
    pixels = graph.op("Cast", graph.op("Transpose", rgb, perm=[0, 2, 3, 1]), to=TensorProto.UINT8)
    return graph.model(pixels, [1, TILE_PX, TILE_PX, 3])


def _grey(graph: GraphBuilder, rgb: str) -> str:
    # OpenCV's fixed-point weights, which are exact in 32-bit floats.
    weights = [[[9798 / 32768]], [[19235 / 32768]], [[3735 / 32768]]]
    grey = graph.op("ReduceSum", graph.op("Mul", rgb, weights), [1])
    return graph.op("Floor", graph.op("Add", grey, 0.5))
