"""The report's plots."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.metrics import ConfusionMatrixDisplay, PrecisionRecallDisplay, RocCurveDisplay

from export.evaluation.answers import Answer, by_source
from export.evaluation.scores import calibration_bins

_MARKERS = "o^sDvP*X"


def figures(answers: Sequence[Answer]) -> dict[str, Figure]:
    drawn = {
        "Confusion matrix": _confusion(answers),
        "ROC and precision-recall curves": _curves(answers),
        "Calibration": _calibration(answers),
    }
    if len(answers) > 3:
        drawn["t-SNE of the class scores"] = _embedding(answers)
    return drawn


def _confusion(answers: Sequence[Answer]) -> Figure:
    figure = Figure((7.5, 6.5), layout="constrained")
    ConfusionMatrixDisplay.from_predictions(
        [each.truth for each in answers],
        [each.call.label for each in answers],
        xticks_rotation="vertical",
        cmap="Greens",
        colorbar=False,
        ax=figure.subplots(),
    )
    return figure


def _curves(answers: Sequence[Answer]) -> Figure:
    figure = Figure((12, 6), layout="constrained")
    roc, precision = figure.subplots(1, 2)
    for label in sorted({each.truth for each in answers}):
        # A photo under a coarse label that may be this disease is neither a hit nor a miss.
        known = [each for each in answers if label not in each.photo.labels[1:]]
        truths, scores = [each.truth == label for each in known], [e.odds[label] for e in known]
        if not all(truths):
            RocCurveDisplay.from_predictions(truths, scores, name=label, ax=roc)
            PrecisionRecallDisplay.from_predictions(truths, scores, name=label, ax=precision)
    roc.set(xlabel="False positive rate", ylabel="True positive rate")
    precision.set(xlabel="Recall", ylabel="Precision")
    return figure


def _calibration(answers: Sequence[Answer]) -> Figure:
    figure = Figure((5, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    bins = calibration_bins(answers)
    axes.plot([each.confidence for each in bins], [each.accuracy for each in bins], marker="o")
    for each in bins:
        axes.annotate(str(each.photos), each[:2], (-16, 6), textcoords="offset points")
    axes.set(xlabel="Confidence", ylabel="Share right (photos beside each point)")
    return figure


def _embedding(answers: Sequence[Answer]) -> Figure:
    """Colour is the class and shape the source, so clusters by source stand out."""
    sources = by_source(answers)
    ordered = [each for own in sources.values() for each in own]
    scores = np.log(np.array([list(each.odds.values()) for each in ordered]) + 1e-9)
    places = TSNE(perplexity=min(30, len(ordered) / 3), random_state=0).fit_transform(scores)
    labels = sorted({each.truth for each in ordered})
    figure = Figure((10, 6.5), layout="constrained")
    axes = figure.subplots()
    for number, label in enumerate(labels):
        axes.scatter([], [], color=f"C{number}", label=label)
    for number, source in enumerate(sources):
        marker = _MARKERS[number % len(_MARKERS)]
        colours = [f"C{labels.index(each.truth)}" for each in sources[source]]
        own = places[[each.photo.source == source for each in ordered]]
        axes.scatter(own[:, 0], own[:, 1], 16, colours, marker=marker)
        axes.scatter([], [], color="grey", marker=marker, label=source)
    axes.set(xticks=[], yticks=[])
    figure.legend(loc="outside right upper")
    return figure
