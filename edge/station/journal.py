"""Keeps the flight logic's events in the tlog, so that the log alone replays a flight.

Each is JSON, cut into V2_EXTENSION messages that are logged and never sent.
"""

import json
from pathlib import Path
from typing import Any

import shapely
from pydantic import TypeAdapter

from edge.link.mavlink import Address, Received, mav
from edge.records import Diagnosis, Field, LatLon, Outlook
from edge.scout.aircraft import Setup
from edge.scout.events import Begin, Event, Halt, PhotoDone, Seen, Tick
from edge.settings.flight import FlightSettings
from edge.survey.visits import Memory

_MESSAGE_TYPE = 0xC507
"""In the range that MAVLink leaves for local use."""
_PAYLOAD_BYTES = 249
_SETUP = TypeAdapter(Setup)
_STOPS = TypeAdapter(tuple[tuple[LatLon, Diagnosis], ...])
_OUTLOOK = TypeAdapter(Outlook)
_EARLIER = TypeAdapter(tuple[Memory, ...])
_PLAIN: dict[str, TypeAdapter[Any]] = {
    kind.__name__: TypeAdapter(kind) for kind in (Halt, PhotoDone, Seen, Tick)
}


class JournalWriter:
    def __init__(self, station: Address) -> None:
        self._encoder = mav.MAVLink(None, *station)

    def entries(self, at_s: float, event: Event) -> list[Received]:
        line = json.dumps([type(event).__name__, _to_json(event)]).encode() + b"\n"
        entries = []
        for start in range(0, len(line), _PAYLOAD_BYTES):
            chunk = line[start : start + _PAYLOAD_BYTES].ljust(_PAYLOAD_BYTES, b"\0")
            message = mav.MAVLink_v2_extension_message(0, 0, 0, _MESSAGE_TYPE, chunk)
            message.pack(self._encoder)
            entries.append(Received(at_s, message))
        return entries


def is_journal_entry(received: Received) -> bool:
    return received.kind == "V2_EXTENSION" and received.message.message_type == _MESSAGE_TYPE


class JournalReader:
    def __init__(self) -> None:
        self._line = b""

    def event(self, entry: Received) -> Event | None:
        """The event that this entry completes. ValueError where the log is damaged."""
        self._line += bytes(entry.message.payload).rstrip(b"\0")
        if not self._line.endswith(b"\n"):
            return None
        line, self._line = self._line, b""
        try:
            kind, values = json.loads(line)
            event: Event = (
                _begin_from_json(values)
                if kind == "Begin"
                else _PLAIN[kind].validate_python(values)
            )
        except (KeyError, TypeError, shapely.errors.ShapelyError) as error:
            raise ValueError("not a journal entry") from error
        return event


def _to_json(event: Event) -> Any:
    if not isinstance(event, Begin):
        return _PLAIN[type(event).__name__].dump_python(event, mode="json")
    field = event.field
    return {
        "system_id": event.system_id,
        "field": [field.name, field.crop, field.canopy_height_m, field.dem and str(field.dem)],
        "shapes": [shape.wkb_hex for shape in (field.boundary, *field.obstacles)],
        "highest_ground_m": event.highest_ground_m,
        "setup": _SETUP.dump_python(event.setup, mode="json"),
        "settings": event.settings.model_dump(),
        "stops": _STOPS.dump_python(event.stops, mode="json"),
        "others": _STOPS.dump_python(event.others, mode="json"),
        "outlook": _OUTLOOK.dump_python(event.outlook),
        "earlier": _EARLIER.dump_python(event.earlier, mode="json", exclude_defaults=True),
    }


def _begin_from_json(values: Any) -> Begin:
    name, crop, canopy_height_m, dem = values["field"]
    boundary, *obstacles = shapely.from_wkb(values["shapes"])
    return Begin(
        system_id=values["system_id"],
        field=Field(name, crop, boundary, canopy_height_m, tuple(obstacles), dem and Path(dem)),
        highest_ground_m=values["highest_ground_m"],
        setup=_SETUP.validate_python(values["setup"]),
        settings=FlightSettings.model_validate(values["settings"]),
        stops=_STOPS.validate_python(values["stops"]),
        others=_STOPS.validate_python(values["others"]),
        outlook=_OUTLOOK.validate_python(values["outlook"]),
        earlier=_EARLIER.validate_python(values["earlier"]),
    )
