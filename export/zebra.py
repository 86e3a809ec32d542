"""The Zebra optimisation algorithm, and random search.

Each minimises a cost over the unit cube, and calls it exactly `trials` times.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Point = NDArray[np.float64]
Cost = Callable[[Point], float]

_ESCAPE_STEP = 0.01


def random_search(cost: Cost, dimensions: int, trials: int, random: Generator) -> None:
    for point in random.random((trials, dimensions)):
        cost(point)


def zebra_search(cost: Cost, dimensions: int, trials: int, random: Generator) -> None:
    """Each round, every zebra forages toward the best, then flees or rallies to another."""
    size = min(trials, max(3, round(math.sqrt(trials))))
    herd = random.random((size, dimensions))
    costs = [cost(zebra.copy()) for zebra in herd]
    rounds = math.ceil((trials - size) / (2 * size))

    def toward(goal: Point, zebra: Point) -> Point:
        return zebra + random.random(dimensions) * (goal - random.integers(1, 3) * zebra)

    for move in range(trials - size):
        phase, index = divmod(move, size)
        zebra = herd[index]
        if phase % 2 == 0:
            step = toward(herd[np.argmin(costs)], zebra)
        elif random.random() <= 0.5:
            reach = _ESCAPE_STEP * (1 - phase // 2 / rounds)
            step = zebra + reach * random.uniform(-1, 1, dimensions) * zebra
        else:
            step = toward(herd[(index + random.integers(1, size)) % size], zebra)
        step = step.clip(0, 1)
        if (step_cost := cost(step)) < costs[index]:
            herd[index], costs[index] = step, step_cost


SEARCHES = {"zebra": zebra_search, "random": random_search}
