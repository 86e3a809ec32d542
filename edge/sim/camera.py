"""The camera: a component of its own, which follows the MAVLink camera protocol."""

from __future__ import annotations

import copy
import math
from collections import deque
from collections.abc import Callable

import numpy as np

from edge.geo.local import XY
from edge.link.mavlink import Address, Message, mav
from edge.records import Position
from edge.sim import optics
from edge.sim.airframe import Airframe
from edge.sim.bus import ACCEPTED, CAMERA, DENIED, UNSUPPORTED, Bus, Command, build, whole
from edge.sim.card import Card, Fault, Shot
from edge.sim.gimbal import Gimbal
from edge.sim.optics import View

_SHUTTER_S = 1 / 8000
_F_NUMBER = 8.0
_WRITE_S = 0.1
_MIN_INTERVAL_S = 0.2
_WIDEST_ZOOM = 0.25
_BOOTED_EARLIER_S = 417.0
_OLD_REQUESTS = {
    mav.MAV_CMD_REQUEST_CAMERA_INFORMATION: mav.MAVLINK_MSG_ID_CAMERA_INFORMATION,
    mav.MAV_CMD_REQUEST_CAMERA_SETTINGS: mav.MAVLINK_MSG_ID_CAMERA_SETTINGS,
    mav.MAV_CMD_REQUEST_CAMERA_CAPTURE_STATUS: mav.MAVLINK_MSG_ID_CAMERA_CAPTURE_STATUS,
}


class Camera:
    def __init__(
        self, bus: Bus, airframe: Airframe, gimbal: Gimbal, card: Card, shutter_lag_s: float
    ) -> None:
        self._bus, self._airframe, self._gimbal, self._card = bus, airframe, gimbal, card
        self._shutter_lag_s = shutter_lag_s
        self.url_prefix = f"mftp://[;comp={CAMERA.component}]"
        self.home_amsl_m = airframe.estimate.alt_amsl_m
        self.faults: deque[Fault] = deque()
        self._zoom = 1.0
        self._focus_m: float | None = None
        self._announcements: list[Message] = []
        self._due: list[tuple[float, Callable[[], None]]] = [(0.0, self._heartbeat)]
        self._interval_s, self._shots_left = 0.0, 0.0
        self._last_serial: tuple[Address, float] | None = None

    @property
    def next_due_s(self) -> float:
        return self._due[0][0]

    def step(self) -> None:
        while self.next_due_s <= self._bus.now_s + 1e-6:
            self._due.pop(0)[1]()

    def trigger(self) -> None:
        self._after(self._shutter_lag_s, self._expose)

    def handle(self, message: Message) -> int:
        command = Command.of(message)
        replies: list[Message] = []
        if command.number == mav.MAV_CMD_REQUEST_MESSAGE or command.number in _OLD_REQUESTS:
            replies = self._requested(_OLD_REQUESTS.get(command.number, command.p1), command)
            result = ACCEPTED if replies else DENIED
        else:
            result = self.obey(command, resent=getattr(message, "confirmation", 0) > 0)
        if result == ACCEPTED or message.target_component == CAMERA.component:
            ack = {"command": command.number, "result": result}
            self._bus.reply(command.sender, "COMMAND_ACK", CAMERA, **ack)
        for reply in replies:
            self._bus.send(copy.copy(reply), CAMERA)
        return result

    def obey(self, command: Command, resent: bool = False) -> int:
        match command.number:
            case mav.MAV_CMD_IMAGE_START_CAPTURE:
                self._start_capture(command, resent)
            case mav.MAV_CMD_IMAGE_STOP_CAPTURE:
                self._stop_capture()
            case mav.MAV_CMD_SET_CAMERA_ZOOM:
                return self._set_zoom(command.p1, command.p2)
            case mav.MAV_CMD_SET_CAMERA_FOCUS:
                return self._set_focus(command.p1, command.p2)
            case mav.MAV_CMD_SET_CAMERA_MODE:
                return ACCEPTED if command.p2 == mav.CAMERA_MODE_IMAGE else DENIED
            case _:
                return UNSUPPORTED
        return ACCEPTED

    def _after(self, delay_s: float, action: Callable[[], None]) -> None:
        self._due.append((self._bus.now_s + delay_s, action))
        self._due.sort(key=lambda entry: entry[0])

    @property
    def _boot_ms(self) -> int:
        return round((self._bus.now_s + _BOOTED_EARLIER_S) * 1000)

    def _heartbeat(self) -> None:
        heartbeat = build(
            "HEARTBEAT",
            type=mav.MAV_TYPE_CAMERA,
            autopilot=mav.MAV_AUTOPILOT_INVALID,
            system_status=mav.MAV_STATE_ACTIVE,
            mavlink_version=3,
        )
        self._bus.send(heartbeat, CAMERA)
        self._after(1.0, self._heartbeat)

    def _start_capture(self, command: Command, resent: bool) -> None:
        serial = (command.sender, command.p4)
        if resent and command.p4 >= 1 and serial == self._last_serial:
            return
        self._last_serial = serial
        self._stop_capture()
        self._interval_s = command.p2 if command.p2 > _MIN_INTERVAL_S else _MIN_INTERVAL_S
        self._shots_left = whole(command.p3) or math.inf
        self._next_of_series()

    def _stop_capture(self) -> None:
        self._shots_left = 0
        self._due = [entry for entry in self._due if entry[1] != self._next_of_series]

    def _next_of_series(self) -> None:
        self.trigger()
        self._shots_left -= 1
        if self._shots_left > 0:
            self._after(self._interval_s, self._next_of_series)

    def _set_zoom(self, kind: float, value: float) -> int:
        if kind == mav.ZOOM_TYPE_RANGE and 0 <= value <= 100:
            self._zoom = _WIDEST_ZOOM + (1 - _WIDEST_ZOOM) * value / 100
        elif kind == mav.ZOOM_TYPE_FOCAL_LENGTH and value > 0:
            self._zoom = max(_WIDEST_ZOOM, min(1.0, value / optics.FOCAL_LENGTH_MM))
        else:
            return DENIED
        return ACCEPTED

    def _set_focus(self, kind: float, value: float) -> int:
        if kind in (
            mav.FOCUS_TYPE_AUTO,
            mav.FOCUS_TYPE_AUTO_SINGLE,
            mav.FOCUS_TYPE_AUTO_CONTINUOUS,
        ):
            self._focus_m = None
        elif kind == mav.FOCUS_TYPE_METERS and value > 0:
            self._focus_m = value
        else:
            return DENIED
        return ACCEPTED

    def _expose(self) -> None:
        body, field = self._airframe, self._airframe.field
        x_m, y_m, alt_m = body.position
        height_m = max(0.5, alt_m - field.canopy_amsl_m)
        view = View((x_m, y_m), height_m, self._gimbal.rotation, self._zoom)
        centre, corners = view.centre(), view.footprint()
        shot = Shot(
            index=len(self._card.shots),
            at_s=self._bus.now_s,
            position=Position(*field.frame.to_latlon(x_m, y_m), alt_m),
            view=view,
            centre=field.frame.to_latlon(*centre) if centre else None,
            footprint=None
            if corners is None
            else tuple(field.frame.to_latlon(*corner) for corner in corners.tolist()),
            sight=self._card.canopy.sight(view),
            smear_px=self._smear_px(view, centre) if centre else (0.0, 0.0),
            defocus_px=self._defocus_px(view),
            fault=self.faults.popleft() if self.faults else None,
        )
        self._card.shots.append(shot)
        announcement = self._announcement(shot)
        self._after(_WRITE_S, lambda: self._announce(announcement, shot.fault))

    def _smear_px(self, view: View, centre: XY) -> XY:
        moved_m = self._airframe.velocity_m_s * _SHUTTER_S
        places = np.array([centre, (centre[0] - moved_m.real, centre[1] - moved_m.imag)])
        right_px, down_px = np.diff(view.to_pixels(places), axis=0)[0].tolist()
        return right_px, down_px

    def _defocus_px(self, view: View) -> float:
        if self._focus_m is None:
            return 0.0
        aperture_m = optics.FOCAL_LENGTH_MM * self._zoom / _F_NUMBER / 1000
        return view.focal_px * aperture_m * abs(1 / view.height_m - 1 / self._focus_m)

    def _announcement(self, shot: Shot) -> Message:
        x_m, y_m, alt_m = self._airframe.estimate
        lat, lon = self._airframe.field.frame.to_latlon(x_m, y_m)
        return build(
            "CAMERA_IMAGE_CAPTURED",
            time_boot_ms=self._boot_ms,
            time_utc=self._bus.utc_us,
            lat=round(lat * 1e7),
            lon=round(lon * 1e7),
            alt=round(alt_m * 1000),
            relative_alt=round((alt_m - self.home_amsl_m) * 1000),
            q=shot.view.rotation,
            image_index=shot.index,
            capture_result=1,
            file_url=(self.url_prefix + shot.path).encode(),
        )

    def _announce(self, announcement: Message, fault: Fault | None) -> None:
        self._announcements.append(announcement)
        for _ in range(0 if fault == "drop_announcement" else 2 if fault == "duplicate" else 1):
            self._bus.send(copy.copy(announcement), CAMERA)

    def _requested(self, message_id: float, command: Command) -> list[Message]:
        match message_id:
            case mav.MAVLINK_MSG_ID_CAMERA_INFORMATION:
                return [self._information()]
            case mav.MAVLINK_MSG_ID_CAMERA_SETTINGS:
                level = 100 * (self._zoom - _WIDEST_ZOOM) / (1 - _WIDEST_ZOOM)
                levels = {"zoomLevel": level, "focusLevel": math.nan}
                return [build("CAMERA_SETTINGS", time_boot_ms=self._boot_ms, **levels)]
            case mav.MAVLINK_MSG_ID_CAMERA_CAPTURE_STATUS:
                return [self._capture_status()]
            case mav.MAVLINK_MSG_ID_CAMERA_IMAGE_CAPTURED:
                first, last = whole(command.p2), whole(command.p3)
                if first == -1 or last == -1:
                    return self._announcements[max(first, 0) :]
                return self._announcements[first : max(first, last) + 1]
        return []

    def _capture_status(self) -> Message:
        series = self._shots_left > 0
        return build(
            "CAMERA_CAPTURE_STATUS",
            time_boot_ms=self._boot_ms,
            image_status=2 * series + (len(self._announcements) < len(self._card.shots)),
            image_interval=self._interval_s if series else 0,
            available_capacity=64_000,
            image_count=len(self._announcements),
        )

    def _information(self) -> Message:
        return build(
            "CAMERA_INFORMATION",
            time_boot_ms=self._boot_ms,
            vendor_name=list(b"cropscout".ljust(32, b"\0")),
            model_name=list(b"simulated camera".ljust(32, b"\0")),
            focal_length=optics.FOCAL_LENGTH_MM * self._zoom,
            sensor_size_h=optics.WIDTH_PX * optics.PIXEL_MM,
            sensor_size_v=optics.HEIGHT_PX * optics.PIXEL_MM,
            resolution_h=optics.WIDTH_PX,
            resolution_v=optics.HEIGHT_PX,
            flags=mav.CAMERA_CAP_FLAGS_CAPTURE_IMAGE
            | mav.CAMERA_CAP_FLAGS_HAS_BASIC_ZOOM
            | mav.CAMERA_CAP_FLAGS_HAS_BASIC_FOCUS,
        )
