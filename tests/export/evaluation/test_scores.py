from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from edge.vision.calls import Call
from export.evaluation.answers import Answer
from export.evaluation.scores import calibration_error, class_scores, rate, source_summary
from export.evaluation.sweeps import coarser, smeared
from export.photos.photo import Photo
from export.recipe import Source


def answer(labels, said, confidence=0.9):
    return Answer(Photo(Path(), "own", tuple(labels.split()), "val"), {}, Call(said, confidence))


def test_class_scores_agree_with_scikit_learn():
    truths, calls = np.random.default_rng(0).choice(["a", "b", "c"], (2, 200))
    scores = class_scores([answer(*pair) for pair in zip(truths, calls, strict=True)])
    ours = [(s.precision.value, s.recall.value, s.f1.value, s.photos) for s in scores]
    assert np.transpose(ours) == pytest.approx(
        np.array(precision_recall_fscore_support(truths, calls))
    )


def test_a_few_right_answers_prove_little():
    assert rate([True] * 5) == pytest.approx((1, 0.5655, 1), abs=1e-4)


def test_uncertain_is_wrong_and_a_disease_under_its_coarse_label_is_right():
    answers = [
        answer("leaf_spot common_rust", "common_rust"),
        answer("common_rust", "leaf_spot"),
        answer("common_rust", "uncertain", None),
        answer("healthy", "healthy"),
        answer("healthy", "common_rust"),
    ]
    assert source_summary(answers) == {
        "photos": 5,
        "accuracy": 0.4,
        "exact": 0.2,
        "diseased_or_not": 0.6,
        "healthy_called_diseased": 0.5,
        "calibration_error": 0.4,
    }


def test_over_and_under_confidence_do_not_cancel():
    timid = [answer("a", "a", 0.55)] * 10
    rash = [answer("a", "a", 0.95), answer("a", "b", 0.95)] * 5
    assert calibration_error(timid + rash) == pytest.approx(0.45)


def test_sweeps_are_in_millimetres_on_the_leaf():
    source = Source(name="own", views=1, leaf_mm=80, leaf_share=0.8)
    line = np.zeros((400, 600, 3), np.uint8)
    line[:, 300] = 240
    assert coarser(line, source, 1.0).shape == (100, 150, 3)
    assert coarser(line, source, 0.1).shape == line.shape
    assert smeared(line, source, 1.0)[0, 297:304, 0].tolist() == [0, 30, 60, 60, 60, 30, 0]
