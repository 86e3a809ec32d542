"""Times a map update plus a decision, for each policy, on a small and a large field."""

import math
import time

import numpy as np
import shapely

from edge.records import Detection, Diagnosis
from edge.scout.policy import POLICY_NAMES, Situation, load_policy
from edge.survey.belief import BeliefMap
from edge.survey.cells import Cells
from edge.survey.prior import Prior
from edge.survey.prospects import prospects

ASSESSED = ("northern_leaf_blight", "gray_leaf_spot", "common_rust")
CLEAR = Diagnosis("clear", assessed=ASSESSED)
DISEASED = Diagnosis("diseased", None, ASSESSED, (Detection(ASSESSED[0], 0.9, 0.1, (0, 0, 9, 9)),))


def time_field(area_ha: float, frames: int) -> None:
    random = np.random.default_rng(0)
    side_m = math.sqrt(area_ha * 10_000)

    def add_frame(belief: BeliefMap) -> None:
        x_m, y_m = random.uniform(0, side_m, 2)
        belief.observe((x_m, y_m), DISEASED if random.random() < 0.1 else CLEAR)

    start_s = time.thread_time()
    cells = Cells(shapely.box(0, 0, side_m, side_m))
    belief = BeliefMap(cells, Prior(0.5, random.normal(size=len(cells))))
    for _ in range(frames):
        add_frame(belief)
    print(f"{area_ha} ha, {frames} frames: built in {(time.thread_time() - start_s) * 1e3:.0f} ms")

    medians_ms = {}
    for name in ("greedy", *(name for name in POLICY_NAMES if name != "greedy")):
        times_ms = []
        for _ in range(20):
            policy = load_policy(name)  # A tour is planned at a flight's first decision.
            start_s = time.thread_time()
            add_frame(belief)
            prospects(belief)
            policy.choose(belief, Situation((99, 99), (0, 0), 1080, 8, 10, ~belief.visited))
            times_ms.append((time.thread_time() - start_s) * 1e3)
        medians_ms[name] = np.median(times_ms)
        ratio = medians_ms[name] / medians_ms["greedy"]
        worst_ms = max(times_ms)
        print(f"  {name:<17}{medians_ms[name]:6.1f} ms, worst {worst_ms:.1f}, {ratio:.1f}x greedy")


if __name__ == "__main__":
    time_field(10, 0)
    time_field(160, 0)
    time_field(160, 2000)
