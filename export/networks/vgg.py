"""VGG-16 with depthwise-separable convolutions. No published weights fit, so it starts blank."""

from torch import Tensor, nn

from export.networks.network import Network, normalised

# VGG-16's thirteen convolutions, at a quarter of its widths so that a CPU can train it.
_STAGES = ((16, 2), (32, 2), (64, 3), (128, 3), (128, 3))
_HIDDEN = 256


class DepthwiseVGG(Network):
    ships_whole = True

    def __init__(self, classes: int, dropout: float) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        channels = 3
        for width, convolutions in _STAGES:
            for _ in range(convolutions):
                if layers:
                    layers.append(nn.Conv2d(channels, channels, 3, padding=1, groups=channels))
                # Three colours are too few to filter one at a time, so the first stays whole.
                mixing = nn.Conv2d(channels, width, 1 if layers else 3, padding="same", bias=False)
                layers += [mixing, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
                channels = width
            layers.append(nn.MaxPool2d(2))
        self.convolutions = nn.Sequential(*layers, nn.Dropout2d(dropout))
        self.classify = nn.Sequential(
            *(nn.Linear(channels, _HIDDEN), nn.ReLU()),
            *(nn.Linear(_HIDDEN, _HIDDEN), nn.ReLU()),
            nn.Linear(_HIDDEN, classes),
        )

    def frozen(self, pixels: Tensor) -> Tensor:
        return pixels.float()

    def trained(self, features: Tensor) -> Tensor:
        logits: Tensor = self.classify(self.convolutions(normalised(features)).mean((2, 3)))
        return logits
