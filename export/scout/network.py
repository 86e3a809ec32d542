"""The Q-network, and its export."""

from __future__ import annotations

import copy
import warnings
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from edge.scout.policy.features import BUDGET, CHANCE, COST, FOCUS_WEIGHT, INPUT_SHAPES

TEMPERATURE = 0.015
"""An exploring step takes a candidate that is worse by this much e times less often."""
_MASKED = 1000.0


class Forecast(NamedTuple):
    """Each part has one value for each candidate."""

    advantage: Tensor
    """Up to a constant for the whole set."""
    value: Tensor
    """The flight's, as it looks from this candidate."""
    shows_logit: Tensor
    log_rewards: Tensor
    """Along a last axis: as a diseased cell, as a new focus, and as new ground."""
    gain_if_shown: Tensor

    def q(self, chances: Tensor) -> Tensor:
        """Advantages are centred on the chances with which the candidates would be taken.

        An error in the flight's value then cannot leak into the choice between them.
        """
        return self.advantage + (chances * (self.value - self.advantage)).sum(1, keepdim=True)


class QNetwork(nn.Module):
    """Duelling: the flight's value, plus an advantage for each of any number of candidates.

    Q is put together from parts, because the luck of one photo swamps the difference between two
    stops. The stop's reward and its chance of showing disease are learnt from the truth about
    every candidate. What follows is learnt by temporal differences, given the photo's result.
    """

    def __init__(self, filters: int = 32, width: int = 64) -> None:
        super().__init__()
        _, channels, size, _ = INPUT_SHAPES["patches"]
        flight = INPUT_SHAPES["flight"][0]
        self.surroundings = nn.Conv2d(channels, filters, size)
        self.stop = nn.Linear(filters + INPUT_SHAPES["stops"][1], width)
        self.flight = nn.Sequential(
            nn.Linear(flight, 2 * width), nn.SiLU(), nn.Linear(2 * width, 2 * width), nn.SiLU()
        )
        self.value = nn.Linear(2 * width, 2)
        self.advice = nn.Linear(2 * width, 2 * width)
        self.compare = nn.Linear(width, width)
        self.heads = nn.Linear(width, 7)
        for last in (self.heads, self.value):
            nn.init.zeros_(last.weight)

    def forward(self, patches: Tensor, stops: Tensor, flight: Tensor, mask: Tensor) -> Forecast:
        conv = self.surroundings
        if self.training:
            # At one place a convolution is a product, which torch does much faster on a CPU.
            around = nn.functional.linear(patches.flatten(2), conv.weight.flatten(1), conv.bias)
        else:
            around = conv(patches.flatten(0, 1)).reshape(*mask.shape, -1)
        context = self.flight(flight)
        first, second = self.advice(context)[:, None].chunk(2, dim=2)
        each = (self.stop(torch.cat([around.relu(), stops], 2)) + first).relu()
        heads = self.heads((self.compare(each) + second).relu())
        shows, as_cell, as_focus, as_ground, rest, if_shown, local = heads.unbind(2)

        # The offsets and scales start each part near its usual size.
        value, price = self.value(context).split(1, 1)
        value = (1.7 + value) * flight[:, BUDGET, None] + 0.2 * local
        shows = shows + 3 * stops[..., CHANCE]
        chance = shows.detach().sigmoid()
        log_rewards = torch.stack([as_cell + chance.log() - 3, as_focus - 4, as_ground - 5.5], 2)
        # Temporal differences are too noisy to have a say in the rewards.
        cell, focus, ground = log_rewards.detach().exp().unbind(2)
        now = cell + flight[:, FOCUS_WEIGHT, None] * focus + ground
        if_shown = 0.04 + 0.08 * if_shown
        later = 0.015 * rest + chance * if_shown - 0.07 * (price / 2).exp() * stops[..., COST]
        return Forecast(now + later + _MASKED * (mask - 1), value, shows, log_rewards, if_shown)


class _Served(nn.Module):
    def __init__(self, network: QNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, patches: Tensor, stops: Tensor, flight: Tensor, mask: Tensor) -> Tensor:
        forecast: Forecast = self.network(patches, stops, flight, mask)
        return forecast.q((forecast.advantage / TEMPERATURE).softmax(1))


def export_onnx(network: QNetwork, path: Path) -> None:
    example = tuple(torch.ones(1, *shape) for shape in INPUT_SHAPES.values())
    with warnings.catch_warnings():
        # The newer exporter starts at opset 18, and TensorRT 10.3 is served best by 17.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            _Served(copy.deepcopy(network)).eval(),
            example,
            path,
            input_names=list(INPUT_SHAPES),
            output_names=["values"],
            opset_version=17,
            dynamo=False,
        )
