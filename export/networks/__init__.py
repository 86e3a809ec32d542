"""The networks that a recipe can name."""

from export.networks.conv_lstm import AttentionConvLSTM
from export.networks.fusion import SensorFusion
from export.networks.hybrid import Hybrid
from export.networks.network import Network
from export.networks.pooled import ConvNeXt, DenseNet, EfficientNet, SEResNet
from export.networks.screener import MobileNetScreener
from export.networks.vgg import DepthwiseVGG

NETWORKS: dict[str, type[Network]] = {
    "hybrid": Hybrid,
    "mobilenet": MobileNetScreener,
    "convnext": ConvNeXt,
    "convlstm": AttentionConvLSTM,
    "vgg": DepthwiseVGG,
    "seresnet": SEResNet,
    "densenet": DenseNet,
    "efficientnet": EfficientNet,
    "fusion": SensorFusion,
}
"""Each takes the number of classes and the dropout."""
