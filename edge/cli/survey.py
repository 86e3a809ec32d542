"""`cropscout survey`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from edge.cli.common import Config, Json, State, read_settings, show
from edge.cli.run import stop_on_signals
from edge.errors import UserError

HighestGround = Annotated[
    float | None,
    typer.Option(
        "--highest-ground-m",
        metavar="M",
        help="How far the field's highest ground rises above the launch point. Needed with no DEM.",
    ),
]
_GROUND_RANGE_M = (-30, 100)


def start(
    field: Annotated[str, typer.Option("--field", metavar="NAME", help="The field to survey.")],
    highest_ground_m: HighestGround = None,
    listen_only: Annotated[
        bool, typer.Option("--listen-only", help="Analyse the pilot's mission; command nothing.")
    ] = False,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Start a survey, once the pilot has the aircraft hovering in GUIDED or Hold.

    Example: cropscout survey start --field north --highest-ground-m 1.5
    """
    options = {"field": field, "highest_ground_m": _checked(highest_ground_m)}
    _ask("start", config, state, as_json, listen_only=listen_only, **options)


def resume(
    highest_ground_m: HighestGround = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Go on with the open survey. From a new launch point, give the highest ground again.

    Example: cropscout survey resume
    """
    _ask("resume", config, state, as_json, highest_ground_m=_checked(highest_ground_m))


def pause(config: Config = None, state: State = None, as_json: Json = False) -> None:
    """Halt the aircraft where it is, and keep the survey open.

    Example: cropscout survey pause
    """
    _ask("pause", config, state, as_json)


def stop(config: Config = None, state: State = None, as_json: Json = False) -> None:
    """Halt the aircraft where it is, and end the survey.

    Example: cropscout survey stop
    """
    _ask("stop", config, state, as_json)


def status(config: Config = None, state: State = None, as_json: Json = False) -> None:
    """Show the survey, the link, the broker and their fault counts.

    Example: cropscout survey status --json
    """
    _ask("status", config, state, as_json)


def listen(
    field: Annotated[str, typer.Option("--field", metavar="NAME", help="The field it flies over.")],
    highest_ground_m: HighestGround = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Add another aircraft's photos to the map until Ctrl-C, and command nothing.

    Example: cropscout survey listen --field north --config second-aircraft.yaml
    """
    stopping = stop_on_signals()
    settings = read_settings(config, state)

    from edge.station.listener import listen as listen_to
    from edge.station.worker import end_process

    counts = listen_to(settings, field, _checked(highest_ground_m), stopping)
    totals = {key: counts[key] for key in ("frames", "diseased", "cannot_tell", "dropped")}
    show(totals, "Recorded {frames} frames, {diseased} diseased.".format(**totals), as_json)
    end_process(0)


def _checked(highest_ground_m: float | None) -> float | None:
    least_m, most_m = _GROUND_RANGE_M
    if highest_ground_m is not None and not least_m <= highest_ground_m <= most_m:
        raise UserError(
            f"--highest-ground-m must be from {least_m} to {most_m}. Give the rise above the "
            "launch point, not the height above sea level."
        )
    return highest_ground_m


def _ask(
    action: str, config: Path | None, state: Path | None, as_json: bool, **options: Any
) -> None:
    from edge.station.control import ask

    reply = ask(read_settings(config, state).state_dir, action, **options)
    keys = reply if action == "status" else ("survey", "field", "message")
    lines = [f"{key.replace('_', ' '):<20}{_as_text(reply[key])}" for key in keys]
    show(reply, "\n".join(lines), as_json)


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{key}: {each}" for key, each in value.items()]
    if isinstance(value, list):
        return f"\n{'':<20}".join(map(str, value)) or "-"
    return "-" if value is None else str(value)
