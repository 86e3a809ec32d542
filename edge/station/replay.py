"""Runs a recorded flight through the live station's own telemetry, pose and flight logic."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from edge.errors import UserError
from edge.link.mavlink import Address, Message, Received, is_autopilot_heartbeat
from edge.link.outgoing import reposition_message
from edge.link.poses import PoseHistory
from edge.link.tlog import read_tlog
from edge.link.triggers import LoggedTriggers
from edge.scout.events import Refused, Reposition, Tell
from edge.settings.station import Settings
from edge.station.core import Core
from edge.station.journal import JournalReader, is_journal_entry

Line = dict[str, Any]


def replay(tlog: Path, settings: Settings) -> Iterator[Line]:
    """A line for each change of mode, decision and photo, and then the totals."""
    flight = _Replay(tlog, settings)
    for received in read_tlog(tlog):
        yield from flight.update(received)
    yield from flight.finish()


class _Replay:
    def __init__(self, tlog: Path, settings: Settings) -> None:
        self._tlog = tlog
        self._autopilot = _find_autopilot(tlog, settings.link.vehicle_id)
        self._core = Core()
        self._journal = JournalReader()
        self._poses = PoseHistory(settings.geotag, keep_s=math.inf)
        self._triggers = LoggedTriggers()
        self._station: Address | None = None
        self._mode: str | None = None
        self._heights_m: list[float] = []
        self._decided: list[tuple[int, int, float]] = []
        self._sent: list[tuple[int, int, float]] = []

    def update(self, received: Received) -> Iterator[Line]:
        if is_journal_entry(received):
            self._station = received.sender
            yield from self._decide(received)
            return
        self._core.receive(received)
        if received.sender == self._station and received.kind == "COMMAND_INT":
            self._sent.append(_target(received.message))
        if received.sender.system == self._autopilot.system or received.kind == "TIMESYNC":
            self._poses.update(received)
            self._triggers.update(received)
        if received.sender == self._autopilot and received.kind == "GLOBAL_POSITION_INT":
            self._heights_m.append(received.message.relative_alt / 1000)
        elif received.sender == self._autopilot and received.kind == "HEARTBEAT":
            mode = self._core.aircraft(self._autopilot.system, received.at_s).mode
            if mode != self._mode:
                self._mode = mode
                yield {"event": "mode", "at_s": received.at_s, "mode": mode}

    def finish(self) -> Iterator[Line]:
        exposures = self._triggers.exposures()
        for exposure in exposures:
            pose = self._poses.pose_at(exposure)
            place = pose.position._asdict() if pose else dict.fromkeys(("lat", "lon", "alt_amsl_m"))
            yield {"event": "capture", "at_s": exposure.station_s, **place}
        yield {
            "positions": len(self._heights_m),
            "captures": len(exposures),
            "max_height_m": max(self._heights_m, default=None),
            "commands": len(self._decided),
            "reproduced": self._decided == self._sent if self._station else None,
        }

    def _decide(self, entry: Received) -> Iterator[Line]:
        try:
            event = self._journal.event(entry)
        except ValueError as error:
            raise UserError(
                f"The station's entries in {self._tlog} are damaged. Replay an unedited copy."
            ) from error
        for effect in self._core.handle(entry.at_s, event) if event else ():
            if isinstance(effect, Reposition):
                self._decided.append(_target(reposition_message(self._autopilot, effect.target)))
                yield {"event": "command", "at_s": entry.at_s, **effect.target._asdict()}
            elif isinstance(effect, Tell | Refused):
                text = effect.text if isinstance(effect, Tell) else " ".join(effect.reasons)
                yield {"event": "message", "at_s": entry.at_s, "text": text}


def _target(command: Message) -> tuple[int, int, float]:
    # The altitude crosses the link as a 32-bit float.
    return command.x, command.y, float(np.float32(command.z))


def _find_autopilot(tlog: Path, vehicle_id: int | None) -> Address:
    for received in read_tlog(tlog):
        if is_autopilot_heartbeat(received.message) and vehicle_id in (
            None,
            received.sender.system,
        ):
            return received.sender
    raise UserError(f"{tlog} has no heartbeat of the aircraft. Check the log and link.vehicle_id.")
