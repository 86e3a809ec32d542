"""Accuracy, precision, recall, F1 and calibration, with 95% intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest

from export.evaluation.answers import Answer

_CALIBRATION_BINS = 10


class Rate(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.low:.0%} to {self.high:.0%})"


def rate(outcomes: Iterable[bool]) -> Rate | None:
    """Wilson's interval, which stays wide for a few photos that are all right."""
    if not (results := list(outcomes)):
        return None
    test = binomtest(sum(results), len(results))
    return Rate(*map(float, (test.statistic, *test.proportion_ci(method="wilson"))))


@dataclass(frozen=True)
class ClassScore:
    label: str
    photos: int
    precision: Rate | None
    recall: Rate | None
    f1: Rate


def class_scores(answers: Sequence[Answer]) -> list[ClassScore]:
    scores = []
    for label in sorted({name for each in answers for name in (each.truth, each.said)}):
        own = [each.is_right for each in answers if each.truth == label]
        named = [each.is_right for each in answers if each.said == label]
        # F1 is 2J / (1 + J), where J is the right share of the photos that are or were named so.
        overlap = rate(each.is_right for each in answers if label in (each.truth, each.said))
        assert overlap
        f1 = Rate(*(2 * share / (1 + share) for share in overlap))
        scores.append(ClassScore(label, len(own), rate(named), rate(own), f1))
    return scores


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    photos: int


def calibration_bins(answers: Sequence[Answer]) -> list[Bin]:
    """`uncertain` claims nothing, so it is left out."""
    claims = [(each.call.confidence, each.is_right) for each in answers if each.call.confidence]
    confidence, right = np.array(claims, float).reshape(-1, 2).T
    places = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    members = [places == place for place in np.unique(places)]
    return [Bin(confidence[each].mean(), right[each].mean(), int(each.sum())) for each in members]


def calibration_error(answers: Sequence[Answer]) -> float | None:
    bins = calibration_bins(answers)
    gaps = [abs(each.confidence - each.accuracy) for each in bins]
    return float(np.average(gaps, weights=[each.photos for each in bins])) if bins else None


def source_summary(answers: Sequence[Answer]) -> dict[str, float | None]:
    def share(outcomes: Iterable[bool]) -> float | None:
        found = rate(outcomes)
        return round(found.value, 4) if found else None

    error = calibration_error(answers)
    return {
        "photos": len(answers),
        "accuracy": share(each.is_right for each in answers),
        "exact": share(each.call.label == each.truth for each in answers),
        "diseased_or_not": share(each.is_right_about_disease for each in answers),
        "healthy_called_diseased": share(
            each.is_called_diseased for each in answers if each.truth == "healthy"
        ),
        "calibration_error": error and round(error, 4),
    }
