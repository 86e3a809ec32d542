"""Searches a classifier's learning rate, batch size, epochs and dropout."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from export.calibration import fit_temperature, surprise
from export.classifier import open_enhancement
from export.material import Material
from export.recipe import Recipe, Training
from export.training import Run, train
from export.zebra import SEARCHES, Point

_WORST_LOSS = 99.0


@dataclass(frozen=True)
class Trial:
    search: str
    plan: Training
    val_loss: float
    """The log loss that calibration minimises, after calibration."""
    val_accuracy: float


def plan_at(point: Point, middle: Training) -> Training:
    """The unit cube spans the plans around the recipe's own."""
    rate, batch, epochs, dropout = map(float, point)
    return Training(
        network=middle.network,
        learning_rate=float(f"{middle.learning_rate * 10 ** (2 * rate - 1):.3g}"),
        batch_size=round(8 * 16**batch),
        epochs=1 + round(epochs * (2 * middle.epochs - 1)),
        dropout=round(0.6 * dropout, 3),
    )


def tune(
    run: Run,
    recipe: Recipe,
    material: Material,
    search: str,
    trials: int,
    report: Callable[[Trial], None],
) -> Trial:
    """Gives the best trial. They share cached features, and one that was run before is resumed."""
    enhancement = open_enhancement(recipe.enhancement)
    done = []

    def cost(point: Point) -> float:
        plan = plan_at(point, recipe.classifier)
        logits = material.by_photo(train(run, plan, enhancement, material.shards, material.val)[1])
        run.accelerator.free_memory()  # It would keep every trial's network.
        loss = _WORST_LOSS
        if np.isfinite(logits).all():
            temperature = fit_temperature(logits, material.val_photos, recipe.classes)
            loss = surprise(logits / temperature, material.val_photos, recipe.classes)
        right = sum(right for right, _ in material.accuracy(logits).values())
        done.append(Trial(search, plan, loss, right / len(logits)))
        report(done[-1])
        return loss

    SEARCHES[search](cost, 4, trials, np.random.default_rng(run.seed))
    return min(done, key=lambda trial: trial.val_loss)
