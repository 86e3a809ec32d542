"""The adaptive Wiener filter, as SciPy computes it: flat areas are smoothed and edges kept."""

import numpy as np

from export.enhancement.graph import GraphBuilder

WINDOW_PX = 3
_AREA_PX = float(WINDOW_PX**2)


def wiener(graph: GraphBuilder, grey: str) -> str:
    """The noise is taken to be the tile's mean local variance."""

    def window_sums(values: str) -> str:
        ones = np.ones((1, 1, WINDOW_PX, WINDOW_PX))
        return graph.op("Conv", values, ones, pads=[WINDOW_PX // 2] * 4)

    # The variance times the area squared is a whole number, and exact in 32-bit floats.
    sums, squares = window_sums(grey), window_sums(graph.op("Mul", grey, grey))
    variance = graph.op("Sub", graph.op("Mul", squares, _AREA_PX), graph.op("Mul", sums, sums))
    noise = graph.op("Max", graph.op("ReduceMean", variance, axes=[2, 3]), 1e-6)
    smoothing = graph.op("Div", noise, graph.op("Max", variance, noise))
    detail = graph.op("Sub", grey, graph.op("Div", sums, _AREA_PX))
    return graph.op("Round", graph.op("Sub", grey, graph.op("Mul", smoothing, detail)))
