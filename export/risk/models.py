"""The maize paper's models. Each predicts a level from 0 (healthy) to 3 (high)."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from skl2onnx import to_onnx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, SVR
from torch import Tensor, nn

from edge.context.learned import Kind
from edge.context.satellite.indices import Floats
from export.small_graph import export_graph

MEMBERS: dict[Kind, tuple[str, ...]] = {
    "index": ("lstm", "bilstm", "svr"),
    "weather": ("forest", "svm", "bayes"),
}
_WIDTH, _UPDATES, _BATCH = 16, 200, 128
_MOST_KERNEL_CASES = 3000
_CALIBRATION_FOLDS = 3


class SeriesNetwork(nn.Module):
    """An LSTM with attention over its dates, or a BiLSTM read from both ends."""

    def __init__(self, features: int, both_ways: bool) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, _WIDTH, batch_first=True, bidirectional=both_ways)
        self.attention = None if both_ways else nn.Linear(_WIDTH, 1)
        self.level = nn.Linear(_WIDTH * (1 + both_ways), 1)

    def forward(self, series: Tensor) -> Tensor:
        states, _ = self.lstm(series)
        if self.attention is None:
            summary = torch.cat([states[:, -1, :_WIDTH], states[:, 0, _WIDTH:]], 1)
        else:
            summary = (self.attention(states).softmax(1) * states).sum(1)
        level: Tensor = self.level(summary)
        return level


class Fitted(NamedTuple):
    model: Any
    levels: list[int] | None
    """A classifier's, in the order of its output."""

    def predict(self, inputs: Floats) -> Floats:
        flat = inputs.reshape(len(inputs), -1)
        if isinstance(self.model, SeriesNetwork):
            output = self.model(torch.from_numpy(inputs)).detach().numpy()[:, 0]
        elif self.levels:
            output = self.model.predict_proba(flat) @ self.levels
        else:
            output = self.model.predict(flat)
        return np.asarray(np.clip(output, 0, 3))

    def export(self, path: Path, example: Floats) -> None:
        if isinstance(self.model, SeriesNetwork):
            export_graph(self.model, torch.from_numpy(example[:1]), path, "series", "level")
        else:
            options = {"zipmap": False} if self.levels else None
            graph = to_onnx(
                self.model, example[:1].reshape(1, -1), options=options, target_opset=17
            )
            path.write_bytes(graph.SerializeToString())


def fit(name: str, inputs: Floats, levels: Any, seed: int) -> Fitted:
    if name in ("lstm", "bilstm"):
        return Fitted(_fit_network(inputs, levels, name == "bilstm", seed), None)
    rows = np.random.default_rng(seed).permutation(len(levels))
    if name in ("svr", "svm"):
        rows = rows[:_MOST_KERNEL_CASES]
    flat, levels = inputs[rows].reshape(len(rows), -1), levels[rows]
    if name == "svr":
        return Fitted(SVR(C=0.3, epsilon=0.3).fit(flat, levels), None)
    # A level too rare to learn joins the nearest that is not.
    common = np.flatnonzero(np.bincount(levels) >= _CALIBRATION_FOLDS)
    if len(common) < 2:
        model = DummyClassifier()
    else:
        levels = common[abs(levels[:, None] - common).argmin(1)]
        model = {
            "forest": RandomForestClassifier(
                100, min_samples_leaf=3, max_depth=8, random_state=seed
            ),
            "svm": CalibratedClassifierCV(SVC(), cv=_CALIBRATION_FOLDS, ensemble=False),
            "bayes": GaussianNB(var_smoothing=0.01),
        }[name]
    return Fitted(model.fit(flat, levels), model.classes_.tolist())


def _fit_network(inputs: Floats, levels: Any, both_ways: bool, seed: int) -> SeriesNetwork:
    torch.manual_seed(seed)
    series, goals = torch.from_numpy(inputs), torch.tensor(levels, dtype=torch.float32)
    network = SeriesNetwork(inputs.shape[2], both_ways)
    nn.init.constant_(network.level.bias, float(goals.mean()))
    optimiser = torch.optim.Adam(network.parameters(), 1e-2, weight_decay=2e-3, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _UPDATES)
    for _ in range(_UPDATES):
        rows = torch.randint(len(goals), (_BATCH,))
        loss = nn.functional.mse_loss(network(series[rows])[:, 0], goals[rows])
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    return network.eval()
