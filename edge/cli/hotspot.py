"""cropscout hotspot list, confirm, correct and reject."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from edge.cli.advice import describe_advice
from edge.cli.agronomy import choose
from edge.cli.common import Config, Json, State, parse_moment, read_settings, show

Id = Annotated[str, typer.Argument(metavar="ID", help="The hotspot's id, or its start.")]
Affected = Annotated[int | None, typer.Option(metavar="N", help="Plants affected.")]
Checked = Annotated[int | None, typer.Option(metavar="N", help="Plants checked.")]
Severity = Annotated[float | None, typer.Option(metavar="X", help="Percent of leaf area diseased.")]
Insects = Annotated[float | None, typer.Option(metavar="X", help="Mean insects on a leaf.")]
Leaf = Annotated[
    str | None, typer.Option(metavar="top|middle|bottom", help="The highest leaves affected.")
]
Note = Annotated[str | None, typer.Option(metavar="TEXT", help="Anything else that was seen.")]


def list_hotspots(
    field: Annotated[str | None, typer.Option(metavar="NAME", help="By default, all.")] = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """List the hotspots, with the model's call and what was found on foot.

    Example: cropscout hotspot list --field north
    """
    from pydantic_core import to_jsonable_python

    from edge.store import Store

    with Store(read_settings(config, state).state_dir) as store:
        names = [store.fields.get(field).name] if field else [*store.fields.names(), None]
        hotspots = [hotspot for name in names for hotspot in store.hotspots(name)]
    for hotspot in hotspots:
        spot = hotspot.position
        record = {
            "id": hotspot.id,
            "field": hotspot.kind.field,
            "disease": hotspot.disease,
            "called": hotspot.kind.disease,
            "confirmed": hotspot.confirmed,
            "level": hotspot.level,
            "lat": spot and spot.lat,
            "lon": spot and spot.lon,
            "observed_at": hotspot.last_seen,
            "review": hotspot.review,
        }
        status = {None: "unchecked", True: "confirmed", False: "rejected"}[hotspot.confirmed]
        if hotspot.disease != hotspot.kind.disease:
            status = f"corrected from {hotspot.kind.disease}"
        place = f"at {spot.lat:.6f}, {spot.lon:.6f}" if spot else "with no position"
        text = (
            f"{hotspot.id} {hotspot.disease} {place}, seen {hotspot.last_seen:%Y-%m-%d}: {status}"
        )
        show(to_jsonable_python(record), text, as_json)
    if not hotspots and not as_json:
        print("No hotspots.")


def confirm(
    hotspot: Id,
    affected: Affected = None,
    checked: Checked = None,
    severity_pct: Severity = None,
    insects_per_leaf: Insects = None,
    leaf: Leaf = None,
    note: Note = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Record that the disease was found on foot, and give the advice that follows.

    Example: cropscout hotspot confirm 3fa2 --affected 12 --checked 20 --severity-pct 5
    """
    counts = _counts(affected, checked, severity_pct, insects_per_leaf, leaf)
    _review(config, state, as_json, hotspot, counts=counts, note=note)


def correct(
    hotspot: Id,
    disease: Annotated[str, typer.Argument(metavar="DISEASE", help="What it really is.")],
    affected: Affected = None,
    checked: Checked = None,
    severity_pct: Severity = None,
    insects_per_leaf: Insects = None,
    leaf: Leaf = None,
    note: Note = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Record that another disease was found on foot. The model's call is kept beside it.

    Example: cropscout hotspot correct 3fa2 gray_leaf_spot --affected 12 --checked 20
    """
    counts = _counts(affected, checked, severity_pct, insects_per_leaf, leaf)
    disease = "_".join(disease.lower().replace("-", " ").split())
    _review(config, state, as_json, hotspot, disease=disease, counts=counts, note=note)


def reject(
    hotspot: Id,
    note: Note = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Record that no disease was found on foot. The alert ends, and that place stays quiet.

    Example: cropscout hotspot reject 3fa2 --note "hail damage"
    """
    _review(config, state, as_json, hotspot, present=False, note=note)


def _counts(
    affected: int | None,
    checked: int | None,
    severity_pct: float | None,
    insects: float | None,
    leaf: str | None,
) -> Any:
    from edge.survey.hotspots import Counts

    height = choose("--leaf", leaf, ("top", "middle", "bottom")) if leaf else None
    return Counts(affected, checked, severity_pct, insects, height)


def _review(config: Path | None, state: Path | None, as_json: bool, id_: str, **found: Any) -> None:
    from pydantic_core import to_jsonable_python

    from edge.advice.adviser import Adviser
    from edge.advice.review import review_hotspot
    from edge.store import Store

    settings = read_settings(config, state)
    with Store(settings.state_dir) as store:
        adviser = Adviser(store, settings.advice)
        alert = to_jsonable_python(review_hotspot(store, adviser, id_, parse_moment(None), **found))
    show(alert, describe_advice(alert), as_json)
