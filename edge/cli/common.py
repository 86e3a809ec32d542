"""The options and the output that all commands share."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import stat
import sys
from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast, get_args

import typer

from edge.clock import utc_now
from edge.errors import UserError
from edge.records import Crop

if TYPE_CHECKING:
    from edge.settings.station import Settings

Config = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="Settings file.")]
State = Annotated[Path | None, typer.Option("--state", metavar="DIR", help="State folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines and nothing else.")]
CropName = Annotated[str, typer.Option("--crop", metavar="CROP", help="maize or cotton.")]
OfField = Annotated[str, typer.Option("--field", metavar="NAME", help="The field's name.")]
At = Annotated[
    str | None, typer.Option("--at", metavar="TIME", help="As of this date or time, not now.")
]


def read_settings(config: Path | None, state: Path | None) -> Settings:
    from edge.settings.loading import load_settings

    settings = load_settings(config, state)
    _share_with_the_service(settings.state_dir)
    return settings


def _share_with_the_service(state_dir: Path) -> None:
    """In a folder that a group shares, the service must be able to write where a person has."""
    shared = stat.S_ISGID | stat.S_IWGRP
    with contextlib.suppress(OSError):
        if state_dir.stat().st_mode & shared == shared:
            os.umask(os.umask(0o077) & ~stat.S_IRWXG)


def parse_crop(name: str) -> Crop:
    if name.lower() not in get_args(Crop):
        raise UserError(f"Unknown crop '{name}'. Choose {' or '.join(get_args(Crop))}.")
    return cast(Crop, name.lower())


def parse_moment(text: str | None) -> datetime:
    """Now, if none is given. A time without a zone is UTC."""
    if text is None:
        return utc_now()
    try:
        moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    except ValueError:
        moment = None
    if moment is None or not 1900 < moment.year < 2200:
        raise UserError(f"--at cannot be '{text}'. Write it as 2026-07-14 or 2026-07-14T09:00Z.")
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).astimezone(timezone.utc)


def show(record: Mapping[str, Any], text: str, as_json: bool) -> None:
    """Print one result, for a program or for a person."""
    line = json.dumps(record, allow_nan=False) if as_json else text
    print(f"{line}\n", end="", flush=True)  # One write, so that two threads never share a line.


def run_command(app: Callable[[], Any]) -> None:
    """Run a command line. A user's mistake gives one message and exit status 2."""
    logging.basicConfig(format="%(levelname)s %(message)s", level=logging.WARNING)
    try:
        app()
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
