"""`cropscout doctor`."""

import logging
from dataclasses import asdict

import typer

from edge.cli.common import Config, Json, State, read_settings, show

_MARKS = {"go": "GO", "warning": "WARN", "no_go": "NO-GO"}


def doctor(config: Config = None, state: State = None, as_json: Json = False) -> None:
    """Check that the station is fit to survey. Exit status 1 means a no-go.

    Example: cropscout doctor
    """
    from edge.station.doctor import examine

    logging.getLogger("edge").setLevel(logging.ERROR)  # The list says it better.
    results = set()
    for finding in examine(read_settings(config, state)):
        results.add(finding.result)
        text = f"{_MARKS[finding.result]:<7}{finding.check.replace('_', ' '):<13}{finding.detail}"
        remedy = f"\n{'':<20}{finding.remedy}" if finding.remedy else ""
        show(asdict(finding), text + remedy, as_json)
    if "no_go" in results:
        raise typer.Exit(1)
