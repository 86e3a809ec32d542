"""The Q-network, and its export."""

from __future__ import annotations

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from edge.scout.policy.candidates import CANDIDATES, INPUT_SHAPES

_MASKED = 1000.0


class QNetwork(nn.Module):
    """Duelling: the flight's value, plus each candidate's advantage, by shared weights."""

    def __init__(self, width: int = 48) -> None:
        super().__init__()
        self.surroundings = nn.Sequential(
            nn.Conv2d(INPUT_SHAPES["patches"][1], 8, 3),
            nn.ReLU(),
            nn.Conv2d(8, 16, 3),
            nn.ReLU(),
            nn.Flatten(),
        )
        self.stop = nn.Linear(16 + INPUT_SHAPES["stops"][1], width)
        self.flight = nn.Linear(INPUT_SHAPES["flight"][0], width)
        self.context = nn.Linear(2 * width + INPUT_SHAPES["flight"][0], width)
        self.value = nn.Sequential(
            nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
        )
        self.compare = nn.Linear(width, width)
        self.advantage = nn.Linear(width, 1)

    def forward(self, patches: Tensor, stops: Tensor, flight: Tensor, mask: Tensor) -> Tensor:
        images = patches.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        around = self.surroundings(images).reshape(-1, CANDIDATES, 16)
        each = (self.stop(torch.cat([around, stops], 2)) + self.flight(flight)[:, None]).relu()
        weights = mask / mask.sum(1, keepdim=True)
        typical, best = (weights[:, None] @ each)[:, 0], each.max(1).values
        context = self.context(torch.cat([typical, best, flight], 1))
        advantage = self.advantage((self.compare(each) + context[:, None]).relu())[..., 0]
        advantage = advantage - (advantage * weights).sum(1, keepdim=True)
        values: Tensor = self.value(context) + advantage + _MASKED * (mask - 1)
        return values


def export_onnx(network: QNetwork, path: Path) -> None:
    example = tuple(torch.ones(1, *shape) for shape in INPUT_SHAPES.values())
    with warnings.catch_warnings():
        # The newer exporter starts at opset 18, and TensorRT 10.3 is served best by 17.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network,
            example,
            path,
            input_names=list(INPUT_SHAPES),
            output_names=["values"],
            opset_version=17,
            dynamo=False,
        )
