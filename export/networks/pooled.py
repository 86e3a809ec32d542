"""Published convolutional networks whose last layers are trained, then pooled and classified."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from export.networks.low_rank import add_low_rank_updates
from export.networks.network import Network, normalised
from export.networks.screener import freeze_depthwise


class _Pooled(Network):
    def __init__(self, classes: int, dropout: float) -> None:
        super().__init__()
        net = timm.create_model(self.published, pretrained=True).requires_grad_(False)
        early, late = self.divide(net)
        self.early, self.late = nn.Sequential(*early), nn.Sequential(*late)
        self.norm = nn.LayerNorm(net.num_features)
        self.dropout = nn.Dropout(dropout)
        self.classify = nn.Linear(net.num_features, classes)
        nn.init.zeros_(self.classify.weight)

    def divide(self, net: Any) -> tuple[list[nn.Module], list[nn.Module]]:
        """The frozen layers, and those after them with their weights to train unfrozen."""
        raise NotImplementedError

    def frozen(self, pixels: Tensor) -> Tensor:
        features: Tensor = self.early(normalised(pixels))
        return features

    def trained(self, features: Tensor) -> Tensor:
        grid = self.late(features.contiguous(memory_format=torch.channels_last))
        logits: Tensor = self.classify(self.dropout(self.norm(grid.mean((2, 3)))))
        return logits


class ConvNeXt(_Pooled):
    published = "convnext_tiny.fb_in1k"

    def divide(self, net: Any) -> tuple[list[nn.Module], list[nn.Module]]:
        *stages, last = net.stages
        add_low_rank_updates(last.blocks[-1], rank=16)
        return [net.stem, *stages, last.downsample, last.blocks[:-1]], [last.blocks[-1]]


class SEResNet(_Pooled):
    """ResNet-50 with a squeeze-and-excitation gate in each block of its last stage."""

    published = "resnet50.a1_in1k"

    def divide(self, net: Any) -> tuple[list[nn.Module], list[nn.Module]]:
        for block in net.layer4:
            block.se = _Excitation(net.num_features)
        stem = [net.conv1, net.bn1, net.act1, net.maxpool]
        return [*stem, net.layer1, net.layer2, net.layer3], [net.layer4]


class DenseNet(_Pooled):
    published = "densenet121.ra_in1k"

    def divide(self, net: Any) -> tuple[list[nn.Module], list[nn.Module]]:
        *early, last_block, norm = net.features
        return early, [last_block.requires_grad_(True), norm.requires_grad_(True)]


class EfficientNet(_Pooled):
    published = "efficientnet_b0.ra_in1k"

    def divide(self, net: Any) -> tuple[list[nn.Module], list[nn.Module]]:
        late = nn.Sequential(net.blocks[-1], net.conv_head, net.bn2).requires_grad_(True)
        freeze_depthwise(late)
        return [net.conv_stem, net.bn1, net.blocks[:-1]], [late]


class _Excitation(nn.Module):
    """Starts by passing every channel unchanged, so that the published weights still fit."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.squeeze = nn.Linear(channels, channels // 32)
        self.excite = nn.Linear(channels // 32, channels, bias=False)
        nn.init.zeros_(self.excite.weight)

    def forward(self, grid: Tensor) -> Tensor:
        gates: Tensor = 2 * self.excite(self.squeeze(grid.mean((2, 3))).relu()).sigmoid()
        return grid * gates[..., None, None]
