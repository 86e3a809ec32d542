"""The Q-network, and its export."""

from __future__ import annotations

import copy
import warnings
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from edge.scout.policy.features import BUDGET, CHANCE, COST, FOCUS_WEIGHT, INPUT_SHAPES

_MASKED = 1000.0


class Forecast(NamedTuple):
    """One value for each candidate."""

    q: Tensor
    shows_logit: Tensor
    log_as_cell: Tensor
    log_as_focus: Tensor
    later_if_clear: Tensor
    """The return after this stop's own finds."""
    later_gain_if_shown: Tensor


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
        self.heads = nn.Linear(width, 5)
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
        shows, as_cell, as_focus, advantage, if_shown = heads.unbind(2)

        # The offsets and scales start each part near its usual size.
        value, price = self.value(context).split(1, 1)
        value = (1.7 + value) * flight[:, BUDGET, None]
        later = value + 0.05 * advantage - 0.06 * price.exp() * (stops[..., COST] - 0.4)
        shows = shows + 3 * stops[..., CHANCE]
        as_cell, as_focus = as_cell + shows.detach().sigmoid().log() - 3, as_focus - 4
        if_shown = 0.15 * if_shown
        now = as_cell.exp() + flight[:, FOCUS_WEIGHT, None] * as_focus.exp()
        q = now + later + shows.sigmoid() * if_shown + _MASKED * (mask - 1)
        return Forecast(q, shows, as_cell, as_focus, later, if_shown)


class _Served(nn.Module):
    def __init__(self, network: QNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, patches: Tensor, stops: Tensor, flight: Tensor, mask: Tensor) -> Tensor:
        forecast: Forecast = self.network(patches, stops, flight, mask)
        return forecast.q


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
