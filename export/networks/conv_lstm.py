"""EfficientNet-B0's feature map, read row by row by a ConvLSTM with additive self-attention."""

import timm
import torch
from torch import Tensor, nn

from export.networks.network import Network, normalised

_FEATURES, _COLUMNS = 320, 7
_WIDTH = 64


class AttentionConvLSTM(Network):
    published = "efficientnet_b0.ra_in1k"

    def __init__(self, classes: int, dropout: float) -> None:
        super().__init__()
        net = timm.create_model(self.published, pretrained=True).requires_grad_(False)
        self.efficientnet = nn.Sequential(net.conv_stem, net.bn1, net.blocks)
        self.norm = nn.LayerNorm(_FEATURES)
        self.project = nn.Linear(_FEATURES, _WIDTH)
        self.gates = nn.Conv1d(2 * _WIDTH, 4 * _WIDTH, 3, padding=1)
        self.peepholes = nn.Parameter(torch.zeros(3, _WIDTH, _COLUMNS))
        self.query = nn.Linear(_WIDTH, _WIDTH)
        self.key = nn.Linear(_WIDTH, _WIDTH, bias=False)
        self.score = nn.Linear(_WIDTH, 1)
        self.dropout = nn.Dropout(dropout)
        self.classify = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, classes))

    def frozen(self, pixels: Tensor) -> Tensor:
        features: Tensor = self.efficientnet(normalised(pixels)).permute(0, 2, 3, 1)
        return features

    def trained(self, features: Tensor) -> Tensor:
        rows = self.project(self.dropout(self.norm(features))).transpose(2, 3)
        hidden = cell = torch.zeros_like(rows[:, 0])
        states = []
        for row in rows.unbind(1):
            admit, forget, news, emit = self.gates(torch.cat([row, hidden], 1)).split(_WIDTH, 1)
            kept = (forget + self.peepholes[0] * cell).sigmoid() * cell
            cell = kept + (admit + self.peepholes[1] * cell).sigmoid() * news.tanh()
            hidden = (emit + self.peepholes[2] * cell).sigmoid() * cell.tanh()
            states.append(hidden.mean(2))
        steps = torch.stack(states, 1)
        pairs = (self.query(steps)[:, :, None] + self.key(steps)[:, None]).tanh()
        attention = self.score(pairs)[..., 0].sigmoid().softmax(2)
        logits: Tensor = self.classify((attention @ steps).mean(1))
        return logits
