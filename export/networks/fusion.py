"""ResNet-18 features, thinned by mRMR, joined with sensor readings and weighed by attention."""

from collections.abc import Iterable

import timm
import torch
from torch import Tensor, nn

from edge.vision.sensors import NO_SENSORS
from export.networks.mrmr import select_features
from export.networks.network import Network, normalised

_FEATURES, _SELECTED = 512, 256
_READINGS = len(NO_SENSORS.encoded()) // 2
_TOKENS, _WIDTH = 4, 64
_HIDDEN_READINGS = 0.3
"""Share of readings hidden in training, so that the network also works without them."""


class SensorFusion(Network):
    published = "resnet18.a1_in1k"
    reads_sensors = True

    def __init__(self, classes: int, dropout: float) -> None:
        super().__init__()
        self.resnet = timm.create_model(self.published, pretrained=True, num_classes=0)
        self.resnet.requires_grad_(False)
        self.selected = nn.Buffer(torch.arange(_SELECTED))
        self.taught = nn.Buffer(torch.ones(_READINGS))
        self.mean = nn.Buffer(torch.zeros(_SELECTED))
        self.spread = nn.Buffer(torch.ones(_SELECTED))
        self.hide = nn.Dropout(_HIDDEN_READINGS)
        self.dropout = nn.Dropout(dropout)
        self.picture_tokens = nn.Linear(_SELECTED, _TOKENS * _WIDTH)
        self.sensor_token = nn.Sequential(
            nn.Linear(2 * _READINGS, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH)
        )
        self.query_key_value = nn.Linear(_WIDTH, 3 * _WIDTH)
        self.classify = nn.Linear((_TOKENS + 1) * _WIDTH, classes)

    def prepare(self, batches: Iterable[tuple[Tensor, Tensor]]) -> None:
        features, targets = (torch.cat(each) for each in zip(*batches, strict=True))
        labels = targets.argmax(1).numpy()
        chosen = select_features(features[:, :_FEATURES].numpy(), labels, _SELECTED)
        self.selected.copy_(torch.tensor(chosen))
        self.mean.copy_(features[:, chosen].mean(0))
        self.spread.copy_(features[:, chosen].std(0, correction=0) + 0.01)
        # A reading that training never had would meet untrained weights in the field.
        self.taught.copy_(features[:, -_READINGS:].amax(0))

    def frozen(self, pixels: Tensor) -> Tensor:
        features: Tensor = self.resnet(normalised(pixels))
        return features

    def trained(self, features: Tensor) -> Tensor:
        picture, readings, known = torch.split(features, [_FEATURES, _READINGS, _READINGS], 1)
        known = self.hide(known * self.taught).clamp(max=1)
        picture = self.dropout((picture.index_select(1, self.selected) - self.mean) / self.spread)
        sensors = self.sensor_token(torch.cat([readings * known, known], 1))
        tokens = torch.cat([self.picture_tokens(picture), sensors], 1)
        tokens = tokens.reshape(-1, _TOKENS + 1, _WIDTH)
        query, key, value = self.query_key_value(tokens).split(_WIDTH, 2)
        tokens = tokens + (query @ key.transpose(1, 2) / _WIDTH**0.5).softmax(2) @ value
        logits: Tensor = self.classify(self.dropout(tokens.flatten(1)))
        return logits

    def forward(self, pixels: Tensor, sensors: Tensor) -> Tensor:  # type: ignore[override]
        return self.trained(torch.cat([self.frozen(pixels), sensors], 1))
