"""cropscout satellite import and show."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from edge.cli.agronomy import parse_date
from edge.cli.common import Config, Json, OfField, State, read_settings, show
from edge.records import Field, Scene


def import_files(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, folders or zipped products.")
    ],
    field: OfField,
    day: Annotated[
        str | None, typer.Option("--date", metavar="DATE", help="For files that name no date.")
    ] = None,
    bands: Annotated[
        str | None, typer.Option(metavar="B02,B03,...", help="For a file that names no bands.")
    ] = None,
    offset: Annotated[
        int | None,
        typer.Option(min=-1000, max=0, help="Added to Sentinel-2's numbers: -1000 or 0."),
    ] = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Import Sentinel-2 L2A or MOD09GA scenes, clipped to a field.

    Example: cropscout satellite import S2B_MSIL2A_20260714*.SAFE --field north
    """
    from edge.context.satellite.importing import import_scenes
    from edge.store import Store

    given_day = parse_date("--date", day) if day else None
    with Store(read_settings(config, state).state_dir) as store:
        record = store.fields.get(field)
        scenes = import_scenes(
            store, record, paths, given_day, bands.split(",") if bands else (), offset
        )
    for scene in scenes:
        _show_scene(record, scene, as_json)


def show_scenes(
    field: OfField, config: Config = None, state: State = None, as_json: Json = False
) -> None:
    """Show the field's median of each index on each date. 'risk --maps' writes every cell's.

    Example: cropscout satellite show --field north
    """
    from edge.store import Store

    with Store(read_settings(config, state).state_dir) as store:
        record, scenes = store.fields.get(field), store.scenes.between(field)
    for scene in scenes:
        _show_scene(record, scene, as_json)
    if not scenes and not as_json:
        print("No scenes yet. Add some with 'cropscout satellite import'.")


def _show_scene(field: Field, scene: Scene, as_json: bool) -> None:
    import numpy as np

    from edge.context.satellite.importing import smaller_than_pixel
    from edge.context.satellite.indices import INDICES

    medians = {
        name: round(float(np.nanmedian(values)), 4)
        for name, values in scene.indices.items()
        if np.isfinite(values).any()
    }
    record: dict[str, Any] = {"date": scene.day.isoformat()} | dict.fromkeys(INDICES) | medians
    record |= {"clear_share": scene.clear_share, "sensor": scene.sensor, "pixel_m": scene.pixel_m}
    record |= {"pixels": len(scene.lat), "smaller_than_pixel": smaller_than_pixel(field, scene)}
    clear = "no cloud mask" if scene.clear_share is None else f"{scene.clear_share:.0%} clear"
    values = "".join(f", {name.upper()} {value:.2f}" for name, value in medians.items())
    show(record, f"{scene.day} {scene.sensor}: {clear}{values}", as_json)
