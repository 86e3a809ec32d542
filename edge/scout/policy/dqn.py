"""Serves the trained Q-network."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnxruntime

from edge.scout.policy.candidates import propose
from edge.scout.policy.features import describe
from edge.scout.policy.situation import Policy, Reach, Situation
from edge.survey.belief import NEIGHBOURHOOD_M, BeliefMap
from edge.survey.cells import RIM_M, Indices

SHIPPED = Path(__file__).parents[2] / "models" / "scout" / "dqn.onnx"
_FOCUS_WEIGHT = 0.8
"""The network is trained for a range of weights. This one scored best on validation fields."""
_ORDINARY_SHARE = 0.3


class DqnPolicy(Policy):
    """Runs on one CPU thread: the graph is tiny, and decisions must repeat exactly."""

    name = "dqn"

    def __init__(self, path: Path = SHIPPED) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def _pick(self, belief: BeliefMap, situation: Situation, reach: Reach) -> int:
        candidates = propose(belief, situation, reach)
        inputs = describe(belief, situation, reach, candidates, _FOCUS_WEIGHT)
        (values,) = self._session.run(None, {name: part[None] for name, part in inputs.items()})
        ranked = candidates.cells[np.argsort(-values[0], kind="stable")]
        return self._keep_sampling(belief, ranked)

    def _keep_sampling(self, belief: BeliefMap, ranked: Indices) -> int:
        """The network favours the rim and suspect ground, but incidence needs the rest too."""
        ordinary = (belief.cells.inset_m >= RIM_M) & ~belief.suspect
        pioneers, new = belief.pioneers, belief.gap_m[ranked] > NEIGHBOURHOOD_M
        if new[0] and ordinary[pioneers].sum() < int(_ORDINARY_SHARE * len(pioneers)):
            return int(ranked[np.argmax(new & ordinary[ranked])])
        return int(ranked[0])
