"""`cropscout demo`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.agronomy import choose
from edge.cli.common import Config, CropName, Json, State, parse_crop, read_settings, show
from edge.errors import UserError


def demo(
    crop: CropName = "maize",
    photos: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Compose the canopy from DIR/<label>/*.jpg."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses the field.")] = 0,
    picture: Annotated[
        Path | None, typer.Option(metavar="PNG", help="Where to leave the picture.")
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="NAME", help="In place of flight.policy, to compare.")
    ] = None,
    weather: Annotated[
        str, typer.Option(metavar="wet|dry", help="The made-up week before the flight.")
    ] = "wet",
    anomaly: Annotated[
        bool, typer.Option("--anomaly", help="Import a made-up satellite scene with a poor patch.")
    ] = False,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Fly a simulated survey with the real daemon, on loopback ports of its own.

    Example: cropscout demo --photos leaves/val --seed 3
    """
    settings, crop_name = read_settings(config, state), parse_crop(crop)
    weather = choose("--weather", weather, ("wet", "dry"))
    if picture and not (picture.suffix.lower() == ".png" and picture.parent.is_dir()):
        raise UserError(f"Cannot write {picture}. Give a .png file in a folder that exists.")
    # Unwind, so that the daemon is stopped too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))

    from edge.demo.flight import fly_demo
    from edge.scout.policy import load_policy

    if policy:
        flight = settings.flight.model_copy(update={"policy": load_policy(policy).name})
        settings = settings.model_copy(update={"flight": flight})
    fly_demo(
        settings,
        crop_name,
        photos,
        seed,
        picture,
        lambda line, text: show(line, text, as_json),
        weather,
        anomaly,
    )
