"""UNet++ on a MobileNetV3 encoder: background, leaf or lesion for each pixel."""

import timm
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from edge.vision.severity import LESION
from export.networks.network import Network, normalised
from export.networks.screener import freeze_depthwise

_ENCODED = (16, 24, 48, 96)
_DECODED = (16, 32, 48, 96)
_FINE = 16


class UNetPlusPlus(Network):
    published = "mobilenetv3_small_100.lamb_in1k"
    ships_whole = True

    def __init__(self, classes: int, dropout: float) -> None:
        super().__init__()
        net = timm.create_model(self.published, pretrained=True)
        self.stem = nn.Sequential(net.conv_stem, net.bn1).requires_grad_(False)
        blocks = net.blocks
        self.encoder = nn.ModuleList([blocks[0], blocks[1], blocks[2:4], blocks[4]])
        blocks[0].requires_grad_(False)
        freeze_depthwise(self.encoder)
        self.dropout = nn.Dropout(dropout)
        # Column j holds a node for each level but the j deepest. A node reads every earlier node
        # on its level, and the one below it in the column before.
        self.columns = nn.ModuleList(
            nn.ModuleList(
                _convolution(
                    _ENCODED[level]
                    + (column - 1) * _DECODED[level]
                    + (_DECODED if column > 1 else _ENCODED)[level + 1],
                    _DECODED[level],
                )
                for level in range(len(_ENCODED) - column)
            )
            for column in range(1, len(_ENCODED))
        )
        self.fine = nn.Sequential(
            _convolution(_DECODED[0] + 16, _FINE), nn.Conv2d(_FINE, 4 * classes, 1)
        )

    def frozen(self, pixels: Tensor) -> Tensor:
        return pixels.float()

    def trained(self, features: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            grid = stem = self.stem(normalised(features))
            levels = []
            for stage in self.encoder:
                grid = stage(grid)
                levels.append([grid])
        levels[-1][0] = self.dropout(grid)
        for column in self.columns:
            for level, node in enumerate(column.children()):
                below = _doubled(levels[level + 1][-1])
                levels[level].append(node(torch.cat([*levels[level], below], 1)))
        # Each cell of the half-size grid gives the logits of its four pixels.
        cells = self.fine(torch.cat([stem, _doubled(levels[0][-1])], 1)).permute(0, 2, 3, 1)
        batch, side = cells.shape[:2]
        pixels = cells.reshape(batch, side, side, 2, -1).transpose(2, 3)
        logits: Tensor = pixels.reshape(batch, 2 * side, 2 * side, -1)
        return logits

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Cross-entropy in which any class whose bit is set is right, and Dice for the lesions."""
        shares = logits.float().movedim(-1, 0).contiguous().softmax(0)
        right = torch.stack([targets >> bit & 1 for bit in range(len(shares))])
        cross_entropy = -((shares * right).sum(0) + 1e-6).log().mean()
        is_lesion = targets == 1 << LESION
        found = shares[LESION] * (is_lesion | (right[LESION] == 0))
        dice = (2 * (found * is_lesion).sum() + 1) / (found.sum() + is_lesion.sum() + 1)
        return cross_entropy + 0.5 * (1 - dice)


def _convolution(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _doubled(grid: Tensor) -> Tensor:
    doubled: Tensor = interpolate(grid, scale_factor=2.0, mode="nearest")
    return doubled
