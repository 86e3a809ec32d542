"""The networks that a recipe can name."""

from collections.abc import Callable

from export.networks.hybrid import Hybrid
from export.networks.network import Network
from export.networks.screener import MobileNetScreener

NETWORKS: dict[str, Callable[[int, float], Network]] = {
    "hybrid": Hybrid,
    "mobilenet": MobileNetScreener,
}
"""Each takes the number of classes and the dropout."""
