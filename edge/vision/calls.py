"""Turns class probabilities into a label."""

from collections.abc import Mapping
from dataclasses import dataclass

from edge.vision.manifest import UNCERTAIN, Disease


@dataclass(frozen=True)
class Call:
    label: str
    confidence: float | None
    """The probability that the label is right. `uncertain` claims nothing, and has none."""


def make_call(
    probability: Mapping[str, float], diseases: Mapping[str, Disease], least_confidence: float
) -> Call:
    """The likeliest class. A coarse label is also right if any disease that it may be is."""
    label = max(probability, key=lambda name: probability[name])
    members = diseases[label].may_be if label in diseases else ()
    confidence = min(1.0, sum(probability[name] for name in (label, *members)))
    if label == UNCERTAIN or confidence < least_confidence:
        return Call(UNCERTAIN, None)
    return Call(label, confidence)
