"""Tests each model on seasons or sites that it has not met, then trains it on everything."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold

from edge.context.learned import MANIFEST, Manifest, Score
from edge.context.satellite.indices import Floats
from edge.errors import UserError
from export.risk.cases import Cases
from export.risk.models import MEMBERS, fit

BASELINES = "base_rate", "calendar"
_FOLDS = 5
_CALENDAR_DAYS = 7
# One-sided, and strict because four models are tried.
_SIGNIFICANCE = 0.0125
_LEAST_GROUPS = 4
_LEAST_SKILL = 0.05


def evaluate(cases: Cases, seed: int = 0) -> dict[str, Score]:
    names = *BASELINES, *MEMBERS[cases.kind]
    guesses = {name: np.zeros(len(cases.levels)) for name in names}
    folds = GroupKFold(min(_FOLDS, len(set(cases.groups))))
    for known, unseen in folds.split(cases.levels, groups=cases.groups):
        levels = cases.levels[known]
        inputs = _unfitted(cases, known, "").inputs(cases.series)
        guesses["base_rate"][unseen] = guesses["calendar"][unseen] = levels.mean()
        if (days := cases.day_of_year) is not None:
            guesses["calendar"][unseen] = _by_calendar(days[known], levels, days[unseen])
        for name in MEMBERS[cases.kind]:
            guesses[name][unseen] = fit(name, inputs[known], levels, seed).predict(inputs[unseen])
    guesses["ensemble"] = np.mean([guesses[name] for name in MEMBERS[cases.kind]], axis=0)
    errors = {name: (guess - cases.levels) ** 2 for name, guess in guesses.items()}
    diseased = cases.levels > 0
    return {
        name: Score(
            error=round(errors[name].mean(), 4),
            auc=round(roc_auc_score(diseased, guess), 3)
            if 0 < diseased.mean() < 1 and name != "base_rate"
            else None,
            skill=round(1 - errors[name].mean() / errors["base_rate"].mean(), 3),
            skilled=name not in BASELINES
            and all(_beats(errors[name], errors[rival], cases.groups) for rival in BASELINES),
        )
        for name, guess in guesses.items()
    }


def train(cases: Cases, crop: str, out: Path, seed: int = 0) -> Manifest:
    """The best model with skill is served, else the ensemble, which then only draws maps."""
    if (np.bincount(cases.levels) >= 3).sum() < 2:
        raise UserError("Training needs at least 3 cases each of two levels. Add more.")
    scores = evaluate(cases, seed)
    manifest = _unfitted(cases, slice(None), crop)
    inputs = manifest.inputs(cases.series)
    for name in MEMBERS[cases.kind]:
        fitted = fit(name, inputs, cases.levels, seed)
        fitted.export(out / f"{name}.onnx", inputs)
        manifest.members[name] = fitted.levels
    skilled = [name for name, score in scores.items() if score.skilled]
    manifest.served = min(skilled, key=lambda name: scores[name].error, default="ensemble")
    manifest.scores = scores
    (out / MANIFEST).write_text(manifest.model_dump_json(indent=1))
    return manifest


def _unfitted(cases: Cases, rows: Any, crop: str) -> Manifest:
    latest = cases.series[rows, -1]
    low, middle, high = np.percentile(latest, [16, 50, 84], axis=0)
    spreads = np.where(high > low, (high - low) / 2, 1)
    return Manifest(
        crop=crop,
        kind=cases.kind,
        features=cases.features,
        middles=middle.tolist(),
        spreads=spreads.tolist(),
        members={},
        served="ensemble",
        scores={},
    )


def _by_calendar(known_days: Floats, levels: Any, days: Floats) -> Floats:
    """The usual level at that time of year. Disease, warmth and greenness all follow the date."""
    year = np.arange(367)
    apart = abs(year[:, None] - known_days)
    weights = np.exp(-0.5 * (np.minimum(apart, 365 - apart) / _CALENDAR_DAYS) ** 2) + 1e-6
    return np.asarray((weights @ levels / weights.sum(1))[days.astype(int)])


def _beats(errors: Floats, rivals: Floats, groups: Any) -> bool:
    """Each season or site counts once, since its cases share their luck."""
    gains = [(rivals - errors)[groups == group].mean() for group in np.unique(groups)]
    if len(gains) < _LEAST_GROUPS or errors.mean() >= (1 - _LEAST_SKILL) * rivals.mean():
        return False
    return bool(stats.ttest_1samp(gains, 0, alternative="greater").pvalue < _SIGNIFICANCE)
