"""Minimum-redundancy, maximum-relevance feature selection."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

_LEVELS = 3


def select_features(
    features: NDArray[np.float32], labels: NDArray[np.intp], count: int
) -> list[int]:
    """Adds, in turn, the column that tells most of the label less what it tells of those chosen.

    Both are mutual information, with each column cut into thirds.
    """
    cuts = np.quantile(features, np.arange(1, _LEVELS) / _LEVELS, axis=0)
    levels = (features[:, None] > cuts).sum(axis=1)
    one_hot = np.eye(_LEVELS, dtype=np.float32)[levels]
    relevance = _mutual_information(one_hot, labels)
    redundancy = np.zeros_like(relevance)
    chosen: list[int] = []
    while len(chosen) < count:
        merit = relevance - redundancy / max(len(chosen), 1)
        merit[chosen] = -np.inf
        chosen.append(int(merit.argmax()))
        redundancy += _mutual_information(one_hot, levels[:, chosen[-1]])
    return chosen


def _mutual_information(
    one_hot: NDArray[np.float32], values: NDArray[np.intp]
) -> NDArray[np.float32]:
    others = np.eye(values.max() + 1, dtype=np.float32)[values]
    joint = np.tensordot(one_hot, others, (0, 0)) / len(values)
    apart = entr(joint.sum(axis=1)).sum(axis=1) + entr(joint.sum(axis=2)).sum(axis=1)
    return np.asarray(apart - entr(joint).sum(axis=(1, 2)), np.float32)
