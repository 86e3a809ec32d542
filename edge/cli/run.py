"""`cropscout run`."""

import logging
import signal
import threading

from edge.cli.common import Config, Json, State, read_settings


def run(config: Config = None, state: State = None, as_json: Json = False) -> None:
    """Run the station. It commands nothing until a survey is started.

    Example: cropscout run --config configs/station.example.yaml
    """
    stopping = stop_on_signals()
    settings = read_settings(config, state)

    from edge.station.daemon import run_station
    from edge.station.worker import end_process

    end_process(0 if run_station(settings, stopping) else 1)


def stop_on_signals() -> threading.Event:
    """For a command that logs what it does until it is told to stop."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    logging.getLogger("edge").setLevel(logging.INFO)
    return stopping
