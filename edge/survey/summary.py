"""What one visit's frames say about a field as a whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from edge.records import Field, Observation
from edge.survey.belief import BeliefMap
from edge.survey.incidence import Incidence, incidence
from edge.survey.prospects import Prospects, prospects
from edge.survey.visits import JUDGED, before_visit, latest_visit


def field_summary(field: Field, observations: Iterable[Observation]) -> dict[str, Any]:
    """The MQTT summary of a field's latest visit. Earlier observations are its prior."""
    history = list(observations)
    frames = latest_visit(history)
    belief = BeliefMap.of(field, frames, before_visit(history, frames))
    verdicts = Counter(frame.diagnosis.verdict for frame in frames)
    judged = [frame for frame in frames if frame.diagnosis.verdict in JUDGED]
    areas_m2 = [frame.area_m2 for frame in judged if frame.area_m2 is not None]
    verdict = "diseased" if verdicts["diseased"] else "clear" if judged else "cannot_tell"
    return {
        "field": field.name,
        "crop": field.crop,
        "observed_at": max(frame.observed_at for frame in frames).isoformat() if frames else None,
        "frames": len(frames),
        "area_seen_m2": None if judged and not areas_m2 else round(sum(areas_m2), 1),
        "diseased": verdicts["diseased"],
        "clear": verdicts["clear"],
        "cannot_tell": len(frames) - len(judged),
        "stops": int(belief.seen().sum()),
        "stops_diseased_share": {
            disease: round(float(np.mean(belief.found(disease)[assessed])), 4)
            for disease in belief.diseases
            if (assessed := belief.assessed(disease)).any()
        },
        "verdict": verdict,
        "assessed": sorted({disease for frame in judged for disease in frame.diagnosis.assessed}),
        "incidence": _rounded(incidence(belief)),
        "incidence_by_disease": {
            disease: _rounded(incidence(belief, disease)) for disease in belief.diseases
        },
        "more_flying": _rounded(prospects(belief)),
        "revisit": _revisit(belief),
        "risk": None,
        "simulated": any(frame.simulated for frame in frames),
    }


def _rounded(record: Incidence | Prospects | None) -> dict[str, Any] | None:
    if record is None:
        return None
    return {
        key: round(value, 4) if isinstance(value, float) else value
        for key, value in asdict(record).items()
    }


def _revisit(belief: BeliefMap) -> dict[str, int] | None:
    if not (earlier := belief.prior.remembered()):
        return None
    seen, found = belief.seen(), belief.found()
    changes = Counter(
        (then, bool(found[cell])) for cell, (then, _) in earlier.items() if seen[cell]
    )
    return {
        "repeated": changes.total(),
        "new": int(seen.sum()) - changes.total(),
        "newly_diseased": changes[False, True],
        "no_longer_seen": changes[True, False],
    }
