"""cropscout analyze."""

from __future__ import annotations

import math
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from edge.cli.common import Config, CropName, Json, State, parse_crop, read_settings, show
from edge.errors import UserError
from edge.records import Observation

_PROGRESS_EVERY_S = 2.0


def analyze(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of drone photos.")],
    crop: CropName,
    field: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="File the findings under this field, and use its heights."
        ),
    ] = None,
    gsd_mm: Annotated[
        float | None,
        typer.Option(metavar="X", help="A pixel's size on the canopy, in place of the measured."),
    ] = None,
    tlog: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take poses from this flight log.")
    ] = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Find and place disease in the photos of a camera card. A second run resumes.

    Example: cropscout analyze /media/card/DCIM --crop maize --field north
    """
    from edge.advice.adviser import advising_store
    from edge.frames.card.flight import LoggedFlight
    from edge.frames.card.folder import find_photos
    from edge.station.card import CardAnalysis
    from edge.vision.diagnoser import Diagnoser
    from edge.vision.images import SUFFIXES

    settings = read_settings(config, state)
    crop_name = parse_crop(crop)
    if gsd_mm is not None and not 0 < gsd_mm < math.inf:
        raise UserError(f"--gsd-mm cannot be {gsd_mm:g}. Give millimetres a pixel, such as 0.5.")
    photos = find_photos(folder, SUFFIXES)
    with advising_store(settings) as store:
        record = None if field is None else store.fields.get(field)
        if record and record.crop != crop_name:
            raise UserError(
                f"Field '{record.name}' grows {record.crop}. Give --crop {record.crop}, or change "
                "its crop with 'cropscout field edit'."
            )
        vehicle_id = settings.link.vehicle_id
        flight = LoggedFlight(tlog, photos, settings.geotag, vehicle_id) if tlog else None
        diagnoser = Diagnoser.load(crop_name, settings)
        analysis = CardAnalysis(folder, diagnoser, store, settings.geotag, record, gsd_mm, flight)
        verdicts: Counter[str] = Counter()
        due_s = time.monotonic() + _PROGRESS_EVERY_S
        for done, observation in enumerate(analysis.run(photos), 1):
            show(_line(observation), _text(observation), as_json)
            verdicts[observation.diagnosis.verdict] += 1
            if done == len(photos) or time.monotonic() > due_s:
                due_s = time.monotonic() + _PROGRESS_EVERY_S
                counts = ", ".join(f"{count} {name}" for name, count in sorted(verdicts.items()))
                print(f"{done} of {len(photos)} photos: {counts}", file=sys.stderr, flush=True)


def _line(observation: Observation) -> dict[str, Any]:
    diagnosis = observation.diagnosis
    lat, lon = observation.camera or (None, None)
    keys = "disease", "confidence", "severity", "box", "lat", "lon", "error_m"
    return {
        "file": observation.file,
        "verdict": diagnosis.verdict,
        "reason": diagnosis.reason,
        "assessed": diagnosis.assessed,
        "lat": lat,
        "lon": lon,
        "gsd_mm": observation.gsd_mm,
        "detections": [{key: getattr(each, key) for key in keys} for each in diagnosis.detections],
    }


def _text(observation: Observation) -> str:
    diagnosis = observation.diagnosis
    verdict = diagnosis.verdict.replace("_", " ")
    if diagnosis.verdict == "clear":
        verdict += f" of {', '.join(diagnosis.assessed)}"
    lines = [
        f"{observation.file}: {verdict}" + (f" ({diagnosis.reason})" if diagnosis.reason else "")
    ]
    for each in diagnosis.detections:
        place = "with no position"
        if each.lat is not None:
            place = f"at {each.lat:.6f}, {each.lon:.6f}, within {each.error_m:.1f} m"
        lines.append(f"  {each.disease} ({each.confidence:.0%}) {place}")
    return "\n".join(lines)
