"""Writes a field's severity map."""

import json
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import Config, Json, State, read_settings, show
from edge.errors import UserError


def field_map(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The field.")],
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="A .geojson or .png file.")],
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Map each disease, cell by cell, from a field's latest visit.

    Example: cropscout field map north --out north.png
    """
    kind = out.suffix.lower()
    if kind not in (".geojson", ".png"):
        raise UserError(f"Cannot tell what to write to {out}. End its name in .geojson or .png.")

    from edge.reports.severity_map import map_figure, map_geojson
    from edge.store import Store
    from edge.survey.visits import before_visit, latest_visit

    with Store(read_settings(config, state).state_dir) as store:
        field = store.fields.get(name)
        history = list(store.field_observations(field.name))
    visit = latest_visit(history)
    if not visit:
        raise UserError(
            f"Field '{field.name}' has no frames yet. Survey it, or run 'cropscout analyze' "
            "on its photos with --field."
        )
    try:
        if kind == ".png":
            map_figure(field, visit).savefig(out)
        else:
            cells = map_geojson(field, visit, before_visit(history, visit))
            out.write_text(json.dumps(cells, allow_nan=False))
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from error

    unplaced = sum(frame.centre is None for frame in visit)
    text = f"Wrote {out} from {len(visit) - unplaced} frames."
    if unplaced:
        text += f" {unplaced} more have no position and are not on the map."
    record = {"field": field.name, "out": str(out), "frames": len(visit), "unplaced": unplaced}
    show(record, text, as_json)
