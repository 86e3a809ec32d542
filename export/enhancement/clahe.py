"""Contrast-limited adaptive histogram equalisation, as OpenCV computes it."""

import numpy as np
from onnx import TensorProto

from edge.vision.tiles import TILE_PX
from export.enhancement.graph import GraphBuilder

GRID = 4
CLIP_LIMIT = 2.0
_CELL_PX = TILE_PX // GRID
_AREA_PX = _CELL_PX**2


def clahe(graph: GraphBuilder, grey: str) -> str:
    counts = _clipped(graph, _histograms(graph, grey))
    tables = graph.op("Round", graph.op("Mul", graph.op("CumSum", counts, 1), 255 / _AREA_PX))
    return _blended(graph, graph.op("Reshape", tables, [-1]), grey)


def _histograms(graph: GraphBuilder, grey: str) -> str:
    """TensorRT has no scatter-add, so multiply one-hot codes of the high and low four bits."""
    cells = graph.op("Reshape", grey, [GRID, _CELL_PX, GRID, _CELL_PX])
    cells = graph.op("Transpose", cells, perm=[0, 2, 1, 3])
    cells = graph.op("Reshape", cells, [GRID**2, 1, _AREA_PX])
    high = graph.op("Floor", graph.op("Mul", cells, 1 / 16))
    low = graph.op("Sub", cells, graph.op("Mul", high, 16.0))
    high, low = (
        graph.op("Cast", graph.op("Equal", bits, np.arange(16.0)[:, None]), to=TensorProto.FLOAT)
        for bits in (high, low)
    )
    counts = graph.op("MatMul", high, graph.op("Transpose", low, perm=[0, 2, 1]))
    return graph.op("Reshape", counts, [GRID**2, 256])


def _clipped(graph: GraphBuilder, counts: str) -> str:
    """Cuts the peaks and shares them out, the remainder going to evenly spaced levels."""

    def quotient(top: str | np.ndarray | float, bottom: str | float) -> str:
        # Half a count keeps a GPU's approximate division from landing just under a whole number.
        return graph.op("Floor", graph.op("Div", graph.op("Add", top, 0.5), bottom))

    kept = graph.op("Min", counts, float(int(CLIP_LIMIT * _AREA_PX / 256)))
    excess = graph.op("Sub", float(_AREA_PX), graph.op("ReduceSum", kept, [1]))
    share = quotient(excess, 256.0)
    remainder = graph.op("Sub", excess, graph.op("Mul", share, 256.0))
    step = quotient(256.0, graph.op("Max", remainder, 1.0))
    levels = np.arange(256.0)[None]
    turn = quotient(levels, step)
    on_step = graph.op("Equal", graph.op("Mul", turn, step), levels)
    extra = graph.op("And", on_step, graph.op("Less", turn, remainder))
    extra = graph.op("Cast", extra, to=TensorProto.FLOAT)
    return graph.op("Add", graph.op("Add", kept, share), extra)


def _blended(graph: GraphBuilder, tables: str, grey: str) -> str:
    """Looks each pixel up in its four nearest cells' tables, and blends by distance."""
    position = np.arange(TILE_PX) / _CELL_PX - 0.5
    before = np.floor(position)
    neighbours = [
        (np.clip(before, 0, GRID - 1), 1 - (position - before)),
        (np.clip(before + 1, 0, GRID - 1), position - before),
    ]
    rows = []
    for row, row_weight in neighbours:
        in_row = graph.op("Add", grey, row[:, None] * GRID * 256)
        parts = []
        for column, column_weight in neighbours:
            index = graph.op("Cast", graph.op("Add", in_row, column * 256), to=TensorProto.INT32)
            parts.append(graph.op("Mul", graph.op("Gather", tables, index), column_weight))
        rows.append(graph.op("Mul", graph.op("Add", *parts), row_weight[:, None]))
    return graph.op("Round", graph.op("Add", *rows))
