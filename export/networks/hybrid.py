"""Swin-T, then a ConvNeXt-V2 block, squeeze-and-excitation and a bidirectional LSTM."""

import timm
import torch
from timm.layers import SqueezeExcite
from timm.models.convnext import ConvNeXtBlock
from torch import Tensor, nn

from export.networks.low_rank import add_low_rank_updates
from export.networks.network import Network, normalised

_WIDTH = 192
_RANK = 16
_STAGE_3_WIDTH, _STAGE_4_WIDTH = 384, 768


class Hybrid(Network):
    published = "swin_tiny_patch4_window7_224.ms_in22k_ft_in1k"

    def __init__(self, classes: int, dropout: float) -> None:
        super().__init__()
        self.swin = timm.create_model(
            self.published, pretrained=True, num_classes=0, drop_path_rate=0.0
        ).requires_grad_(False)
        add_low_rank_updates(self.swin.layers[3], _RANK)
        self.texture_norm = nn.LayerNorm(_STAGE_3_WIDTH)
        self.project = nn.Linear(_STAGE_3_WIDTH + _STAGE_4_WIDTH, _WIDTH)
        self.convnext = ConvNeXtBlock(_WIDTH, use_grn=True, ls_init_value=None)
        self.excite = SqueezeExcite(_WIDTH, rd_ratio=1 / 8)
        self.lstm = nn.LSTM(_WIDTH, _WIDTH // 2, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(dropout)
        self.classify = nn.Linear(_WIDTH, classes)

    def frozen(self, pixels: Tensor) -> Tensor:
        features: Tensor = self.swin.layers[:3](self.swin.patch_embed(normalised(pixels)))
        return features

    def trained(self, features: Tensor) -> Tensor:
        # The last stage knows objects; a lesion's texture is clearer in the stage before it.
        objects = self.swin.norm(self.swin.layers[3](features))
        texture = self.texture_norm(features).reshape(-1, 7, 2, 7, 2, _STAGE_3_WIDTH).mean((2, 4))
        grid = self.project(self.dropout(torch.cat([objects, texture], dim=-1)))
        grid = self.excite(self.convnext(grid.permute(0, 3, 1, 2)))
        patches = grid.flatten(2).transpose(1, 2)
        patches = patches + self.lstm(patches)[0]
        logits: Tensor = self.classify(self.dropout(patches.mean(1)))
        return logits
