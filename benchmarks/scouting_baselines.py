"""Tunes the baselines for score, on the validation fields. The best become their defaults."""

import sys
from itertools import product

from edge.scout.policy.baselines import GreedyPolicy, RowsPolicy
from edge.scout.policy.grid import GridThenGreedyPolicy
from export.scout.evaluation import VALIDATION, compare, known_mean, score, suite_flights

TRIALS = {
    "rows": [RowsPolicy(lengthwise) for lengthwise in (True, False)],
    "greedy": [GreedyPolicy(*each) for each in product((0.6, 0.75, 0.9), (100, 130, 170))],
    "grid_then_greedy": [
        GridThenGreedyPolicy(share, ends_at_home, GreedyPolicy(curiosity, 130))
        for share, ends_at_home, curiosity in product((0.2, 0.35, 0.5), (False, True), (0.3, 0.7))
    ],
}

if __name__ == "__main__":
    for name in sys.argv[1:] or TRIALS:
        policies = {repr(policy): policy for policy in TRIALS[name]}
        flown = compare(suite_flights("clustered", 240, VALIDATION), policies)
        for trial, rows in sorted(flown.items(), key=lambda item: -score(item[1])):
            cells, foci = known_mean(rows[:, 0]), known_mean(rows[:, 1])
            print(f"score {score(rows):.3f}  cells {cells:.3f}  foci {foci:.3f}  {trial}")
