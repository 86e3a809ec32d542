"""`cropscout models`."""

from __future__ import annotations

import logging
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.common import Config, Json, State, parse_crop, read_settings, show

if TYPE_CHECKING:
    from edge.vision.preparation import Readiness

OneCrop = Annotated[
    str | None, typer.Option("--crop", metavar="CROP", help="maize or cotton; by default both.")
]


def list_by_default(
    context: typer.Context, config: Config = None, state: State = None, as_json: Json = False
) -> None:
    """Prepare and list the disease models. Alone, it lists them."""
    if context.invoked_subcommand is None:
        list_models(None, config, state, as_json)
    else:  # Options given before the command's name hold for it.
        given = {"config": config, "state": state, "as_json": as_json}
        context.default_map = {context.invoked_subcommand: given}


def list_models(
    crop: OneCrop = None, config: Config = None, state: State = None, as_json: Json = False
) -> None:
    """Show whether each crop's models are ready, and how each stage runs.

    Example: cropscout models list --json
    """
    from edge.vision.preparation import crops_with_bundles, inspect

    logging.getLogger("edge").setLevel(logging.ERROR)  # The list says it better.
    settings = read_settings(config, state)
    for each in [parse_crop(crop)] if crop else crops_with_bundles(settings):
        _show(inspect(each, settings), as_json)


def prepare(
    crop: OneCrop = None, config: Config = None, state: State = None, as_json: Json = False
) -> None:
    """Download backbones, and build and check engines, so that a survey waits for neither.

    Example: cropscout models prepare --crop maize
    """
    from edge.vision import preparation

    logging.getLogger("edge").setLevel(logging.INFO)
    settings = read_settings(config, state)
    for each in [parse_crop(crop)] if crop else preparation.crops_with_bundles(settings):
        _show(preparation.prepare(each, settings), as_json)


def fetch(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="To be vision.backbone_dir.")],
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Copy the published backbones into a folder, for a board with no internet.

    Example: cropscout models fetch /media/stick/backbones
    """
    from edge.vision.preparation import fetch_backbones

    for path in fetch_backbones(read_settings(config, state), folder):
        show({"file": str(path)}, str(path), as_json)


def _show(readiness: Readiness, as_json: bool) -> None:
    lines = [f"{readiness.crop}: {readiness.problem or f'{readiness.model}, ready'}"]
    for role, stage in readiness.stages.items():
        lines += [f"  {role:<13}{stage}", *(f"{'':<15}not {why}" for why in stage.passed_over)]
    show({**asdict(readiness), "ready": readiness.problem is None}, "\n".join(lines), as_json)
