"""Makes confidence mean what it says, and finds the classes that cannot be measured."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp

from export.photos.photo import Photo
from export.photos.splits import near_duplicate_groups
from export.recipe import Recipe

LEAST_VAL_PHOTOS = 20


def surprise(logits: NDArray[np.float32], photos: Sequence[Photo], classes: Sequence[str]) -> float:
    """Small sources count for more than their size: they are the ones most like a new field."""
    right = np.array([[name in photo.labels for name in classes] for photo in photos])
    sizes = Counter(photo.source for photo in photos)
    log_right = logsumexp(log_softmax(logits, axis=1), b=right, axis=1)
    return -float(np.average(log_right, weights=[sizes[photo.source] ** -0.5 for photo in photos]))


def fit_temperature(
    logits: NDArray[np.float32], photos: Sequence[Photo], classes: Sequence[str]
) -> float:
    if len(photos) < LEAST_VAL_PHOTOS:
        return 1.0  # A few photos that are all right would ask for certainty.
    best = minimize_scalar(
        lambda temperature: surprise(logits / temperature, photos, classes),
        bounds=(0.5, 5),
        method="bounded",
    )
    return round(float(best.x), 3)


def experimental_diseases(recipe: Recipe, val: Sequence[Photo]) -> tuple[str, ...]:
    counts = Counter(group[0].labels[0] for group in near_duplicate_groups(val))
    return tuple(name for name in recipe.diseases if counts[name] < LEAST_VAL_PHOTOS)
