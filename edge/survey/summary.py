"""What one visit's frames say about a field as a whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from edge.records import Field, Observation
from edge.survey.belief import BeliefMap
from edge.survey.visits import latest_visit


def field_summary(field: Field, observations: Iterable[Observation]) -> dict[str, Any]:
    """The MQTT summary of a field's latest visit."""
    frames = latest_visit(observations)
    belief = BeliefMap.of(field, frames)
    verdicts = Counter(frame.diagnosis.verdict for frame in frames)
    judged = [frame for frame in frames if frame.diagnosis.verdict in ("diseased", "clear")]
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
            disease: round(float(np.mean(belief.found(disease)[belief.seen(disease)])), 4)
            for disease in belief.diseases
        },
        "verdict": verdict,
        "assessed": sorted({disease for frame in judged for disease in frame.diagnosis.assessed}),
        # Stops chase hotspots, so their share overstates the field's incidence.
        "incidence": None,
        "risk": None,
        "simulated": any(frame.simulated for frame in frames),
    }
