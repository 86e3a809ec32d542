"""Chooses the next cell to stop at."""

from __future__ import annotations

from typing import get_args

from edge.errors import UserError
from edge.scout.policy.baselines import GreedyPolicy, RandomPolicy, RowsPolicy
from edge.scout.policy.grid import GridPolicy, GridThenGreedyPolicy
from edge.scout.policy.situation import Policy, Situation
from edge.settings.flight import PolicyName

__all__ = ["POLICY_NAMES", "Policy", "Situation", "load_policy"]

POLICY_NAMES: tuple[str, ...] = get_args(PolicyName)


def load_policy(name: str, seed: int = 0) -> Policy:
    """A policy for one flight. Only `random` uses the seed."""
    match name:
        case "dqn":
            from edge.scout.policy.dqn import DqnPolicy

            return DqnPolicy()
        case "greedy":
            return GreedyPolicy()
        case "grid_then_greedy":
            return GridThenGreedyPolicy()
        case "rows":
            return RowsPolicy()
        case "grid":
            return GridPolicy()
        case "random":
            return RandomPolicy(seed)
    raise UserError(f"Unknown policy '{name}'. Choose one of {', '.join(POLICY_NAMES)}.")
