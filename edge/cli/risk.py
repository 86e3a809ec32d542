"""cropscout risk."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from edge.cli.common import At, Config, Json, OfField, State, parse_moment, read_settings, show
from edge.errors import UserError

_NO_SKILL = ", which showed no skill and does not steer the scout"


def risk(
    field: OfField,
    maps: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a GeoJSON map of each satellite date.")
    ] = None,
    at: At = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Show each disease's infection risk, and the field's levels on each satellite date.

    Example: cropscout risk --field north --maps north-maps
    """
    from edge.context.infection import field_risks
    from edge.context.learned import LEVELS, load_models
    from edge.context.maps import risk_map
    from edge.settings.profile import load_profile
    from edge.store import Store

    settings, now = read_settings(config, state), parse_moment(at)
    with Store(settings.state_dir) as store:
        crop = store.fields.get(field).crop
        models = load_models(settings.advice.risk_models, crop)
        risks = field_risks(store, field, load_profile(crop, settings.advice), now)
        learned = [
            (m, m.on_weather(store, field, now)) for m in models if m.manifest.kind == "weather"
        ]
        scenes = store.scenes.between(field, last=now.date())
    for name, each in risks.items():
        text = f"{name}: {each.level}"
        if each.infection_days is not None:
            text += f", infection weather on {each.infection_days} of 7 days"
        if each.forecast is not None:
            text += f"; next 3 days {each.forecast:.2f}"
        show({"disease": name, **asdict(each)}, text, as_json)
    for model, value in learned:
        level = "unknown" if value is None else LEVELS[round(value)]
        text = f"{level}, by the weather model {model.name}{_NO_SKILL * (not model.skilled)}"
        show({"source": model.name, "level": level, "skilled": model.skilled}, text, as_json)
    for scene in scenes:
        drawn = risk_map(scene, scenes, models)
        file = maps and _write(maps / f"{scene.day}-{scene.sensor}.geojson", drawn.as_geojson())
        shares = ", ".join(f"{share:.0%} {name}" for name, share in drawn.shares().items() if share)
        record = {"date": scene.day.isoformat(), "source": drawn.source, "skilled": drawn.skilled}
        text = f"{scene.day}: {shares}, by {drawn.source}{_NO_SKILL * (drawn.skilled is False)}"
        show(record | drawn.shares() | {"map": file}, text, as_json)


def _write(path: Path, document: dict[str, Any]) -> str:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(document))
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Choose another --maps.") from error
    return str(path)
