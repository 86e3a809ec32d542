"""What the training loop and the exporter need from a network."""

from typing import ClassVar

import torch
from torch import Tensor, nn


class Network(nn.Module):
    """Reads a batch of RGB tiles, as bytes, and gives a logit for each class.

    `frozen` is computed once for each training view and cached, so it must hold no trained
    weight and draw no random number. `trained` is the rest.
    """

    published: ClassVar[str]
    """The timm model that it starts from."""
    ships_whole: ClassVar[bool] = False
    """Otherwise published weights that training left alone stay out of the bundle."""

    def frozen(self, pixels: Tensor) -> Tensor:
        raise NotImplementedError

    def trained(self, features: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, pixels: Tensor) -> Tensor:
        return self.trained(self.frozen(pixels))


def normalised(pixels: Tensor) -> Tensor:
    """Channels first, on ImageNet's scale. TensorRT takes bytes only straight into a cast."""
    mean = torch.tensor([123.675, 116.28, 103.53], device=pixels.device)
    deviation = torch.tensor([58.395, 57.12, 57.375], device=pixels.device)
    return ((pixels.float() - mean) / deviation).permute(0, 3, 1, 2)
