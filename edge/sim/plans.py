"""The stored mission and fence, and the protocol that moves them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import shapely

from edge.geo.local import XY, LocalFrame
from edge.link.mavlink import Address, Message, mav, sender_of
from edge.sim.bus import Bus, Command, build, sent_by, whole

MISSION, FENCE, RALLY = 0, 1, 2

_MAX_ITEMS = 700
_ASK_AGAIN_S, _GIVE_UP_S = 1.0, 30.0
_VERTICES = {
    mav.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION: True,
    mav.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION: False,
}
_CIRCLES = {
    mav.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION: True,
    mav.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION: False,
}


def item(command: int, lat: float = 0, lon: float = 0, **fields: float) -> Message:
    place = {"x": round(lat * 1e7), "y": round(lon * 1e7)}
    return sent_by(Address(0, 0), build("MISSION_ITEM_INT", command=command, **place, **fields))


@dataclass
class _Upload:
    sender: Address
    kind: int
    count: int
    heard_s: float
    asked_s: float = 0.0
    items: list[Message] = field(default_factory=list)


class Plans:
    def __init__(self, bus: Bus, frame: LocalFrame, request: str) -> None:
        """`request` is the message with which this autopilot asks for an item."""
        self._bus, self._frame, self._request = bus, frame, request
        self.items: dict[int, list[Message]] = {MISSION: [], FENCE: [], RALLY: []}
        self._zones: list[tuple[shapely.Polygon, bool]] = []
        self._upload: _Upload | None = None

    def store(self, kind: int, items: list[Message]) -> bool:
        """Replace a plan, unless it is a fence that makes no sense."""
        if kind == FENCE:
            if (zones := self._read_zones([Command.of(each) for each in items])) is None:
                return False
            self._zones = zones
        self.items[kind] = items
        return True

    def zones_allow(self, xy: XY) -> bool:
        return all(shapely.contains_xy(zone, *xy) == inside for zone, inside in self._zones)

    def step(self) -> None:
        if (upload := self._upload) is None:
            return
        if self._bus.now_s - upload.heard_s > _GIVE_UP_S:
            self._finish(upload, mav.MAV_MISSION_OPERATION_CANCELLED)
        elif self._bus.now_s - upload.asked_s > _ASK_AGAIN_S:
            self._continue(upload)

    def handle(self, message: Message, read_back: Callable[[int, int, Message], Message]) -> None:
        """`read_back` gives a stored item (of a kind, at a place) as the autopilot returns it."""
        name, sender = message.get_type(), sender_of(message)
        kind = getattr(message, "mission_type", MISSION)
        if name == "MISSION_CLEAR_ALL":
            for each in self.items:
                if kind in (each, mav.MAV_MISSION_TYPE_ALL):
                    self.store(each, [])
            self._acknowledge(sender, kind, mav.MAV_MISSION_ACCEPTED)
        elif kind not in self.items:
            self._acknowledge(sender, kind, mav.MAV_MISSION_UNSUPPORTED)
        elif name == "MISSION_REQUEST_LIST":
            self._bus.reply(sender, "MISSION_COUNT", count=len(self.items[kind]), mission_type=kind)
        elif name in ("MISSION_REQUEST", "MISSION_REQUEST_INT"):
            if message.seq >= len(self.items[kind]):
                self._acknowledge(sender, kind, mav.MAV_MISSION_INVALID_SEQUENCE)
                return
            stored = read_back(kind, message.seq, self.items[kind][message.seq])
            fields = {name: getattr(stored, name) for name in stored.fieldnames[2:]}
            fields |= {"seq": message.seq, "mission_type": kind}
            self._bus.reply(sender, "MISSION_ITEM_INT", **fields)
        elif name == "MISSION_COUNT" and message.count > _MAX_ITEMS:
            self._acknowledge(sender, kind, mav.MAV_MISSION_NO_SPACE)
        elif name == "MISSION_COUNT":
            self._upload = _Upload(sender, kind, message.count, self._bus.now_s)
            self._continue(self._upload)
        elif (
            name == "MISSION_ITEM_INT"
            and (upload := self._upload)
            and (sender, kind, message.seq) == (upload.sender, upload.kind, len(upload.items))
        ):
            upload.items.append(message)
            upload.heard_s = self._bus.now_s
            self._continue(upload)

    def _continue(self, upload: _Upload) -> None:
        upload.asked_s = self._bus.now_s
        if (seq := len(upload.items)) < upload.count:
            self._bus.reply(upload.sender, self._request, seq=seq, mission_type=upload.kind)
        elif self.store(upload.kind, upload.items):
            self._finish(upload, mav.MAV_MISSION_ACCEPTED)
        else:
            self._finish(upload, mav.MAV_MISSION_ERROR)

    def _finish(self, upload: _Upload, result: int) -> None:
        self._acknowledge(upload.sender, upload.kind, result)
        self._upload = None

    def _acknowledge(self, to: Address, kind: int, result: int) -> None:
        self._bus.reply(to, "MISSION_ACK", type=result, mission_type=kind)

    def _read_zones(self, commands: list[Command]) -> list[tuple[shapely.Polygon, bool]] | None:
        places = [self._frame.to_xy(each.x, each.y) for each in commands]
        if not all(math.isfinite(x_m) for x_m, _ in places):
            return None
        zones, index = [], 0
        while index < len(commands):
            first, count = commands[index], 1
            if first.number in _VERTICES:
                count = whole(first.p1)
                ring = [each.number for each in commands[index : index + count]]
                if count < 3 or ring != [first.number] * min(count, _MAX_ITEMS + 1):
                    return None
                zones.append((shapely.Polygon(places[index:][:count]), _VERTICES[first.number]))
            elif first.number in _CIRCLES:
                if not 0 < first.p1 < math.inf:
                    return None
                circle = shapely.Point(places[index]).buffer(first.p1, quad_segs=64)
                assert isinstance(circle, shapely.Polygon)
                zones.append((circle, _CIRCLES[first.number]))
            index += count
        return zones
