import numpy as np

from export.networks.mrmr import select_features


def test_a_weaker_new_feature_beats_a_copy_of_the_strongest():
    random = np.random.default_rng(0)
    first, second = random.integers(0, 2, (2, 2000))
    strong = first + random.normal(0, 0.1, 2000)
    weak = second + random.normal(0, 0.6, 2000)
    features = np.column_stack([random.normal(size=2000), strong, 2 * strong, weak, np.ones(2000)])
    assert select_features(features, 2 * first + second, 2) == [1, 3]
