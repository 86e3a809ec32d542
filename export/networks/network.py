"""What the training loop and the exporter need from a network."""

from collections.abc import Iterable
from typing import ClassVar

import torch
from torch import Tensor, nn

_OWN_LABEL_WEIGHT = 0.15
_SMOOTHING = 0.02


class Network(nn.Module):
    """Reads a batch of RGB tiles, as bytes, and gives a logit for each class.

    `frozen` is computed once for each training view and cached, so it must hold no trained
    weight and draw no random number. `trained` is the rest.
    """

    published: ClassVar[str]
    """The timm model that it starts from."""
    ships_whole: ClassVar[bool] = False
    """Otherwise published weights that training left alone stay out of the bundle."""
    reads_sensors: ClassVar[bool] = False
    """Its graph has a second input, `sensors`, which `trained` finds after the features."""

    def frozen(self, pixels: Tensor) -> Tensor:
        raise NotImplementedError

    def trained(self, features: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, pixels: Tensor) -> Tensor:
        return self.trained(self.frozen(pixels))

    def prepare(self, batches: Iterable[tuple[Tensor, Tensor]]) -> None:
        """Sees the training views' features and targets, before any weight is trained."""

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return partial_label_loss(logits, targets)


def partial_label_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Any right answer will do, with a slight pull toward the photo's own label.

    Plain cross-entropy would teach that a field photo of a named disease is the coarse label.
    """
    log_p = logits.float().log_softmax(1)
    any_right = log_p.masked_fill(targets == 0, -torch.inf).logsumexp(1)
    own = (log_p * (targets == 2)).sum(1)
    fit = (1 - _OWN_LABEL_WEIGHT) * any_right + _OWN_LABEL_WEIGHT * own
    return -(fit + _SMOOTHING * log_p.mean(1)).mean()


def normalised(pixels: Tensor) -> Tensor:
    """Channels first, on ImageNet's scale. TensorRT takes bytes only straight into a cast."""
    mean = torch.tensor([123.675, 116.28, 103.53], device=pixels.device)
    deviation = torch.tensor([58.395, 57.12, 57.375], device=pixels.device)
    return ((pixels.float() - mean) / deviation).permute(0, 3, 1, 2)
