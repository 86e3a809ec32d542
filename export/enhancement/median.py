"""The adaptive median filter, which removes impulse noise and leaves other pixels alone."""

from collections.abc import Iterator

from edge.vision.tiles import TILE_PX
from export.enhancement.graph import GraphBuilder

WINDOWS_PX = (3, 5)


def adaptive_median(graph: GraphBuilder, grey: str) -> str:
    """Takes the smallest window whose median is no extreme, and replaces only extreme pixels."""
    result = None
    for window in reversed(WINDOWS_PX):
        reach = window // 2
        padded = graph.op("Pad", grey, [0, 0, reach, reach] * 2, mode="edge")
        shifts = [
            graph.op("Slice", padded, [y, x], [y + TILE_PX, x + TILE_PX], [2, 3])
            for y in range(window)
            for x in range(window)
        ]
        low, median, high = _ranks(graph, shifts, (0, len(shifts) // 2, len(shifts) - 1))
        cleaned = graph.op("Where", _between(graph, low, grey, high), grey, median)
        result = graph.op("Where", _between(graph, low, median, high), cleaned, result or median)
    assert result is not None
    return result


def _between(graph: GraphBuilder, low: str, value: str, high: str) -> str:
    return graph.op("And", graph.op("Less", low, value), graph.op("Less", value, high))


def _ranks(graph: GraphBuilder, values: list[str], ranks: tuple[int, ...]) -> list[str]:
    """Sorts with Min and Max, leaving out every comparison that the wanted ranks do not need."""
    needed = set(ranks)
    steps = []
    for low, high in reversed(list(_sorting_network(len(values)))):
        if needed & {low, high}:
            steps.append((low, high, low in needed, high in needed))
            needed |= {low, high}
    values = list(values)
    for low, high, needs_low, needs_high in reversed(steps):
        pair = values[low], values[high]
        if needs_low:
            values[low] = graph.op("Min", *pair)
        if needs_high:
            values[high] = graph.op("Max", *pair)
    return [values[rank] for rank in ranks]


def _sorting_network(count: int) -> Iterator[tuple[int, int]]:
    """The comparisons of Batcher's odd-even merge sort."""
    run = 1
    while run < count:
        gap = run
        while gap:
            for start in range(gap % run, count - gap, 2 * gap):
                for low in range(start, min(start + gap, count - gap)):
                    if low // (2 * run) == (low + gap) // (2 * run):
                        yield low, low + gap
            gap //= 2
        run *= 2
