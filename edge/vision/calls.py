"""Turns class probabilities into a label."""

from collections.abc import Mapping
from dataclasses import dataclass

from edge.vision.manifest import UNCERTAIN, Manifest

Odds = Mapping[str, float]
"""The probability of each class."""


@dataclass(frozen=True)
class Call:
    label: str
    confidence: float | None
    """The probability that the label is right. `uncertain` claims nothing, and has none."""


_NO_CALL = Call(UNCERTAIN, None)


def tile_call(odds: Odds, manifest: Manifest) -> Call:
    """A tile is evidence for an alert, so its very label must be likely."""
    label, confidence = _likeliest(odds, manifest)
    is_sure = label != UNCERTAIN and confidence >= manifest.thresholds.confirmed
    return Call(label, confidence) if is_sure else _NO_CALL


def close_up_call(odds: Odds, manifest: Manifest) -> Call:
    """A leaf that is surely diseased gets its likeliest name, however low that confidence."""
    label, confidence = _likeliest(odds, manifest)
    kin = manifest.diseases if label in manifest.diseases else (label,)
    is_sure = label != UNCERTAIN and sum(odds[name] for name in kin) >= manifest.thresholds.named
    return Call(label, confidence) if is_sure else _NO_CALL


def _likeliest(odds: Odds, manifest: Manifest) -> tuple[str, float]:
    """A coarse label is also right if any disease that it may be is."""
    label = max(odds, key=lambda name: odds[name])
    members = manifest.diseases[label].may_be if label in manifest.diseases else ()
    return label, min(1.0, sum(odds[name] for name in (label, *members)))
