"""A small, fast network that picks the tiles worth a closer look."""

import timm
import torch
from torch import Tensor, nn

from export.networks.network import Network, normalised

_FROZEN_STAGES = 2


class MobileNetScreener(Network):
    published = "mobilenetv3_small_100.lamb_in1k"
    ships_whole = True

    def __init__(self, classes: int, dropout: float) -> None:
        super().__init__()
        net = timm.create_model(self.published, pretrained=True)
        self.early = nn.Sequential(net.conv_stem, net.bn1, *net.blocks[:_FROZEN_STAGES])
        self.early.requires_grad_(False)
        self.late = net.blocks[_FROZEN_STAGES:]
        freeze_depthwise(self.late)
        self.dropout = nn.Dropout(dropout)
        self.classify = nn.Linear(net.num_features, classes)

    def frozen(self, pixels: Tensor) -> Tensor:
        features: Tensor = self.early(normalised(pixels))
        return features

    def trained(self, features: Tensor) -> Tensor:
        # Layers this small are slower in bfloat16 on a CPU.
        with torch.autocast("cpu", enabled=False):
            grid = self.late(features.float().contiguous(memory_format=torch.channels_last))
        logits: Tensor = self.classify(self.dropout(grid.mean((2, 3))))
        return logits


def freeze_depthwise(module: nn.Module) -> None:
    """Depthwise kernels hold few of the weights, but their gradients cost a CPU the most."""
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1:
            layer.requires_grad_(False)
