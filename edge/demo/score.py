"""Judges the alerts that a subscriber received against the simulator's truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from edge.sim.card import Shot
from edge.sim.field import SimField

TOLERANCE_M = 3.0

Alert = dict[str, Any]


@dataclass(frozen=True)
class Score:
    alerts: int
    """Alert ids. Each may have come in several revisions."""
    hotspots_true: int
    """Patches of which a diseased leaf was photographed."""
    hotspots_found: int
    false_alerts: int
    """Ids of which any revision has no photographed leaf of its disease within the tolerance."""
    worst_error_m: float | None
    diseased_photos: int
    """Those that held a diseased leaf."""


def score(field: SimField, shots: Sequence[Shot], alerts: Sequence[Alert]) -> Score:
    leaves = [leaf for shot in shots for leaf in shot.sight.diseased_leaves or ()]
    found, false, errors_m = set(), set(), []
    for alert in alerts:
        xy = None if alert["lat"] is None else field.frame.to_xy(alert["lat"], alert["lon"])
        error_m, patch = min(
            (
                (math.dist(xy, leaf.xy), leaf.patch)
                for leaf in leaves
                if xy and field.patches[leaf.patch].disease == alert["disease"]
            ),
            default=(math.inf, -1),
        )
        if error_m <= TOLERANCE_M:
            found.add(patch)
            errors_m.append(round(error_m, 2))
        else:
            false.add(alert["id"])
    return Score(
        alerts=len({alert["id"] for alert in alerts}),
        hotspots_true=len({leaf.patch for leaf in leaves}),
        hotspots_found=len(found),
        false_alerts=len(false),
        worst_error_m=max(errors_m, default=None),
        diseased_photos=sum(bool(shot.sight.diseased_leaves) for shot in shots),
    )
