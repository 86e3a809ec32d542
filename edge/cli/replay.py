"""`cropscout replay`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import Config, Json, State, read_settings, show


def replay(
    tlog: Annotated[Path, typer.Argument(metavar="TLOG", help="A telemetry log.")],
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Run a recorded flight through the station's logic. Nothing is sent or stored.

    Example: cropscout replay flight.tlog
    """
    from edge.station import replay as recorded

    for line in recorded.replay(tlog, read_settings(config, state)):
        show(line, "  ".join(f"{key}={value}" for key, value in line.items()), as_json)
