"""Serves the trained Q-network."""

from __future__ import annotations

import hashlib
from pathlib import Path

import onnxruntime

from edge.scout.policy.candidates import propose
from edge.scout.policy.features import describe
from edge.scout.policy.situation import Policy, Reach, Situation
from edge.survey.belief import BeliefMap

SHIPPED = Path(__file__).parents[2] / "models" / "scout" / "dqn.onnx"


class DqnPolicy(Policy):
    """Runs on one CPU thread: the graph is tiny, and decisions must repeat exactly."""

    name = "dqn"

    def __init__(self, path: Path = SHIPPED, focus_weight: float = 1.0) -> None:
        graph = path.read_bytes()
        self.path = path
        self.content_hash = hashlib.sha256(graph).hexdigest()[:12]
        self._focus_weight = focus_weight
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def _pick(self, belief: BeliefMap, situation: Situation, reach: Reach) -> int:
        candidates = propose(belief, situation, reach)
        inputs = describe(belief, situation, reach, candidates, self._focus_weight)
        (values,) = self._session.run(None, {name: part[None] for name, part in inputs.items()})
        return int(candidates.cells[values.argmax()])
