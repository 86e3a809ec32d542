"""Confirming, correcting or rejecting a hotspot after a check on foot."""

from __future__ import annotations

from datetime import datetime

from edge.advice.adviser import Adviser
from edge.errors import UserError
from edge.store import Store
from edge.survey.hotspots import Alert, Counts, Review


def review_hotspot(
    store: Store,
    adviser: Adviser,
    hotspot_id: str,
    now: datetime,
    *,
    present: bool = True,
    disease: str | None = None,
    counts: Counts | None = None,
    note: str | None = None,
) -> Alert:
    """Record what was found, and queue the alert that says so, with new advice.

    `disease` corrects the call, and `present=False` rejects it. The model's own call is kept.
    The start of an id will do. A later review replaces an earlier one.
    """
    hotspot, counts = store.hotspot(hotspot_id), counts or Counts()
    _check(counts)
    known = adviser.profiles[hotspot.kind.crop].diseases
    if disease is not None and disease not in known:
        raise UserError(
            f"'{disease}' is not in the {hotspot.kind.crop} profile. Choose {', '.join(known)}; "
            "or reject the hotspot with a note."
        )
    found = (disease or hotspot.disease) if present else None
    note = note and note.encode(errors="replace").decode()
    return store.review(hotspot.id, Review(now, found, counts, note), adviser.for_alert)


def _check(counts: Counts) -> None:
    affected, checked = counts.plants_affected, counts.plants_checked
    if (affected is None) != (checked is None):
        raise UserError("Give both the plants affected and the plants checked.")
    if affected is not None and checked is not None and not (0 <= affected <= checked and checked):
        raise UserError(f"{affected} of {checked} plants cannot be affected. Check the counts.")
    if counts.severity_pct is not None and not 0 <= counts.severity_pct <= 100:
        raise UserError("Give the severity as a percentage of leaf area, from 0 to 100.")
    if counts.insects_per_leaf is not None and not 0 <= counts.insects_per_leaf <= 10_000:
        raise UserError("Give the mean number of insects on a leaf, from 0 to 10,000.")
