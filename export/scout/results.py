"""A comparison's results, as a record and as text for each policy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from edge.survey.cells import Floats
from export.scout.evaluation import known_mean, score, summarise
from export.scout.truth import TrueMap

Result = tuple[dict[str, Any], str]


def suite_results(flown: dict[str, Floats]) -> Iterator[Result]:
    """`score_ratio` is against the baseline that scored best."""
    baselines = (rows for name, rows in flown.items() if name != "dqn")
    best = max(baselines, key=lambda rows: np.nan_to_num(score(rows)))
    for name, rows in flown.items():
        estimates = summarise(rows, best)
        means = {key: value and value.mean for key, value in estimates.items()}
        intervals = {key: value and [value.low, value.high] for key, value in estimates.items()}
        lines = [
            f"  {key:<16}{value.mean:8.3f}  ({value.low:.3f} to {value.high:.3f})"
            for key, value in estimates.items()
            if value
        ]
        yield {"policy": name, **means, "intervals": intervals}, "\n".join([name, *lines])


def map_results(maps: Sequence[TrueMap], flown: Sequence[dict[str, Floats]]) -> Iterator[Result]:
    """The totals are over the scored maps. With none, they are over all, and have no score."""
    scored = [rows for each, rows in zip(maps, flown, strict=True) if each.scored]
    pooled = {name: np.vstack([rows[name] for rows in scored or flown]) for name in flown[0]}
    for record, text in suite_results(pooled):
        if not scored:
            for values in (record, record["intervals"]):
                values.update(score=None, score_ratio=None)
            text = "\n".join(line for line in text.splitlines() if "score" not in line)
        record.update(scored=bool(scored), maps=[])
        for each, rows in zip(maps, flown, strict=True):
            means = map(known_mean, rows[record["policy"]].T)
            named = dict(zip(("cells", "foci", "map_error"), means, strict=False))
            record["maps"].append(
                {"map": each.name, "t": each.time, "diseased": each.share, "scored": each.scored}
                | {key: None if np.isnan(mean) else mean for key, mean in named.items()}
            )
            text += f"\n  {each.name}{f', t = {each.time}' if each.time else ''}: "
            text += f"{each.share:.0%} diseased{'' if each.scored else ', not scored'}; "
            text += ", ".join(f"{key} {mean:.3f}" for key, mean in named.items() if mean >= 0)
        yield record, text
