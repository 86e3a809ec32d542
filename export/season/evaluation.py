"""Compares the recommender with the baselines on seasons that neither has met."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from export.season.baselines import tuned_baselines
from export.season.scenarios import draw
from export.season.simulator import Policy, play

# Training draws its seasons from seeds below these.
VALIDATION_SEED, TEST_SEED = 1_000_000, 2_000_000


def compare(recommender: Policy, seasons: int, seed: int = TEST_SEED) -> Iterator[dict[str, Any]]:
    """`behind` is the recommender's margin less this policy's, with a paired 95% interval."""
    scenarios = draw(seed, seasons)
    policies: dict[str, Policy] = {
        "recommender": recommender,
        **tuned_baselines(draw(VALIDATION_SEED, 2 * seasons)),
    }
    played = {name: play(policy, scenarios) for name, policy in policies.items()}
    for name, result in played.items():
        lead = played["recommender"].margin - result.margin
        half = 1.96 * lead.std(ddof=1) / np.sqrt(seasons)
        yield {
            "policy": name,
            "margin": round(float(result.margin.mean()), 1),
            "sprays": round(float(result.sprays.mean()), 3),
            "behind": round(float(lead.mean()), 1),
            "behind_interval": [round(float(lead.mean() + side * half), 1) for side in (-1, 1)],
        }
