"""The autopilot's reports, and the rates at which it sends them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from edge.link.mavlink import Message, mav
from edge.sim.airframe import Battery
from edge.sim.bus import ACCEPTED, build
from edge.sim.plans import MISSION

if TYPE_CHECKING:
    from edge.sim.autopilot import Autopilot

_MAX_HZ = 50.0
_RANGE_CM = (20, 10_000)
_UNKNOWN = 65535
_ALWAYS_WELL = (
    mav.MAV_SYS_STATUS_SENSOR_3D_GYRO
    | mav.MAV_SYS_STATUS_SENSOR_3D_ACCEL
    | mav.MAV_SYS_STATUS_SENSOR_3D_MAG
    | mav.MAV_SYS_STATUS_SENSOR_ABSOLUTE_PRESSURE
    | mav.MAV_SYS_STATUS_SENSOR_MOTOR_OUTPUTS
    | mav.MAV_SYS_STATUS_AHRS
)


class Telemetry:
    def __init__(self, autopilot: Autopilot) -> None:
        self._autopilot, self._airframe, self._bus = autopilot, autopilot.airframe, autopilot.bus
        self._builders: dict[str, Callable[[], Message]] = {
            "HEARTBEAT": self._heartbeat,
            "ATTITUDE": self._attitude,
            "GLOBAL_POSITION_INT": self._position,
            "GPS_RAW_INT": self._gps,
            "VFR_HUD": self._head_up_display,
            "SYS_STATUS": self._status,
            "BATTERY_STATUS": self._battery,
            "HOME_POSITION": self._home,
            "EXTENDED_SYS_STATE": self._landed_state,
            "DISTANCE_SENSOR": self._range,
            "SYSTEM_TIME": self._time,
            "MISSION_CURRENT": self._mission,
        }
        if (gimbal := autopilot.gimbal).present:
            self._builders |= {
                "GIMBAL_DEVICE_ATTITUDE_STATUS": lambda: gimbal.attitude_status(autopilot.boot_ms),
                "GIMBAL_MANAGER_STATUS": lambda: gimbal.manager_status(autopilot.boot_ms),
                "GIMBAL_MANAGER_INFORMATION": lambda: gimbal.manager_information(autopilot.boot_ms),
            }
        self._intervals_s: dict[str, float] = {}
        self._due_s: dict[str, float] = {}
        self._requested: list[str] = []
        for kind, rate_hz in autopilot.UNASKED_HZ.items():
            self.stream(kind, rate_hz)

    def step(self) -> None:
        now_s = self._bus.now_s
        kinds, self._requested = self._requested, []
        for kind, due_s in self._due_s.items():
            if due_s <= now_s + 1e-6:
                self._due_s[kind] = max(due_s + self._intervals_s[kind], now_s + 1 / _MAX_HZ)
                kinds.append(kind)
        for kind in kinds:
            if message := self._build(kind):
                self._bus.send(message)

    def stream(self, kind: str, rate_hz: float) -> None:
        if rate_hz > 0:
            self._intervals_s[kind], self._due_s[kind] = 1 / rate_hz, self._bus.now_s
        else:
            self._due_s.pop(kind, None)

    def request(self, message_id: int) -> int:
        if (kind := self._offered(message_id)) is None:
            return self._autopilot.NOT_AVAILABLE
        self._requested.append(kind)
        return ACCEPTED

    def set_interval(self, message_id: int, interval_s: float) -> int:
        if (kind := self._offered(message_id)) is None:
            return self._autopilot.NOT_AVAILABLE
        self.stream(kind, 1 / interval_s if interval_s else self._autopilot.UNASKED_HZ.get(kind, 0))
        return ACCEPTED

    def _offered(self, message_id: int) -> str | None:
        kind = mav.mavlink_map[message_id].msgname if message_id in mav.mavlink_map else ""
        return kind if kind in self._autopilot.MAY_BE_SILENT or self._build(kind) else None

    def _build(self, kind: str) -> Message | None:
        return (
            self._builders[kind]() if kind in self._builders else self._autopilot.own_message(kind)
        )

    def target_echo(self, frame: int, type_mask: int) -> Message:
        target = self._autopilot.navigator.target
        lat, lon = self._autopilot.e7(target)
        return build(
            "POSITION_TARGET_GLOBAL_INT",
            time_boot_ms=self._autopilot.boot_ms,
            coordinate_frame=frame,
            type_mask=type_mask,
            lat_int=lat,
            lon_int=lon,
            alt=target.alt_amsl_m,
        )

    def _heartbeat(self) -> Message:
        autopilot, navigator = self._autopilot, self._autopilot.navigator
        base_mode, custom_mode = autopilot.MODES[navigator.mode]
        status = mav.MAV_STATE_ACTIVE if navigator.armed else mav.MAV_STATE_STANDBY
        return build(
            "HEARTBEAT",
            type=mav.MAV_TYPE_QUADROTOR,
            autopilot=autopilot.KIND,
            base_mode=base_mode | (mav.MAV_MODE_FLAG_SAFETY_ARMED if navigator.armed else 0),
            custom_mode=custom_mode,
            system_status=mav.MAV_STATE_CRITICAL if autopilot.shows_failsafe() else status,
            mavlink_version=3,
        )

    def _attitude(self) -> Message:
        body = self._airframe
        angles = (body.roll_rad, body.pitch_rad, body.yaw_rad)
        return mav.MAVLink_attitude_message(self._autopilot.boot_ms, *angles, *body.rates_rad_s)

    def _position(self) -> Message:
        body, here = self._airframe, self._airframe.estimate
        lat, lon = self._autopilot.e7(here)
        return build(
            "GLOBAL_POSITION_INT",
            time_boot_ms=self._autopilot.boot_ms,
            lat=lat,
            lon=lon,
            alt=round(here.alt_amsl_m * 1000),
            relative_alt=round((here.alt_amsl_m - self._autopilot.home.alt_amsl_m) * 1000),
            vx=round(body.velocity_m_s.imag * 100),
            vy=round(body.velocity_m_s.real * 100),
            vz=round(-body.climb_m_s * 100),
            hdg=round(math.degrees(body.yaw_rad) * 100) % 36000,
        )

    def _gps(self) -> Message:
        body, gps = self._airframe, self._airframe.gps
        lat, lon = self._autopilot.e7(body.estimate)
        dilution = min(_UNKNOWN, round(100 * 12 / max(gps.satellites, 1)))
        return build(
            "GPS_RAW_INT",
            time_usec=round(self._autopilot.boot_s * 1e6),
            fix_type=gps.fix_type,
            lat=lat,
            lon=lon,
            alt=round(body.estimate.alt_amsl_m * 1000),
            eph=dilution,
            epv=2 * dilution,
            vel=round(abs(body.velocity_m_s) * 100),
            cog=_UNKNOWN,
            satellites_visible=gps.satellites,
            # Never 0, which would mean unknown.
            h_acc=max(10, round(gps.error_m * 1000)),
            v_acc=max(10, round(gps.vertical_error_m * 1000)),
        )

    def _head_up_display(self) -> Message:
        body = self._airframe
        return build(
            "VFR_HUD",
            groundspeed=abs(body.velocity_m_s),
            heading=round(math.degrees(body.yaw_rad)) % 360,
            alt=body.estimate.alt_amsl_m,
            climb=body.climb_m_s,
        )

    def _charge(self) -> dict[str, int]:
        battery = self._airframe.battery
        if not battery.measured:
            return {"current_battery": -1, "battery_remaining": -1}
        return {
            "current_battery": min(32767, round(battery.current_a * 100)),
            "battery_remaining": math.floor(battery.share * 100),
        }

    def _millivolts(self) -> int:
        battery = self._airframe.battery
        return round(battery.volts * 1000) if battery.measured else _UNKNOWN

    def _status(self) -> Message:
        autopilot = self._autopilot
        well = {
            mav.MAV_SYS_STATUS_SENSOR_GPS: self._airframe.gps.fix_type >= 3,
            mav.MAV_SYS_STATUS_SENSOR_RC_RECEIVER: not autopilot.failsafes.rc_lost,
            mav.MAV_SYS_STATUS_SENSOR_BATTERY: not any(autopilot.battery_alarms()),
        }
        if autopilot.KIND == mav.MAV_AUTOPILOT_ARDUPILOTMEGA and autopilot.fence_enabled():
            well[mav.MAV_SYS_STATUS_GEOFENCE] = "fence" not in autopilot.failsafes.active
        return build(
            "SYS_STATUS",
            onboard_control_sensors_present=_ALWAYS_WELL | sum(well),
            onboard_control_sensors_enabled=_ALWAYS_WELL | sum(well),
            onboard_control_sensors_health=_ALWAYS_WELL | sum(bit for bit in well if well[bit]),
            voltage_battery=self._millivolts(),
            **self._charge(),
        )

    def _battery(self) -> Message:
        battery = self._airframe.battery
        used_mah = round((1 - battery.share) * Battery.CAPACITY_MAH)
        low, critical = self._autopilot.battery_alarms()
        state = mav.MAV_BATTERY_CHARGE_STATE_LOW if low else mav.MAV_BATTERY_CHARGE_STATE_OK
        return build(
            "BATTERY_STATUS",
            temperature=32767,
            voltages=[self._millivolts()] + [_UNKNOWN] * 9,
            current_consumed=used_mah if battery.measured else -1,
            energy_consumed=-1,
            charge_state=mav.MAV_BATTERY_CHARGE_STATE_CRITICAL if critical else state,
            **self._charge(),
        )

    def _home(self) -> Message:
        home = self._autopilot.home
        lat, lon = self._autopilot.e7(home)
        alt_mm = round(home.alt_amsl_m * 1000)
        return build("HOME_POSITION", latitude=lat, longitude=lon, altitude=alt_mm, q=[1, 0, 0, 0])

    def _landed_state(self) -> Message:
        navigator = self._autopilot.navigator
        state = mav.MAV_LANDED_STATE_IN_AIR
        if self._airframe.landed:
            state = mav.MAV_LANDED_STATE_ON_GROUND
        elif navigator.taking_off:
            state = mav.MAV_LANDED_STATE_TAKEOFF
        elif navigator.landing:
            state = mav.MAV_LANDED_STATE_LANDING
        return build("EXTENDED_SYS_STATE", landed_state=state)

    def _range(self) -> Message:
        """Along the tilted airframe, to the canopy where there is one below."""
        body = self._airframe
        drop_m = body.height_m
        if drop_m > body.field.canopy_height_m and body.field.holds(body.position[:2]):
            drop_m -= body.field.canopy_height_m
        range_cm = round(100 * drop_m / (math.cos(body.roll_rad) * math.cos(body.pitch_rad)))
        return build(
            "DISTANCE_SENSOR",
            time_boot_ms=self._autopilot.boot_ms,
            min_distance=_RANGE_CM[0],
            max_distance=_RANGE_CM[1],
            current_distance=min(range_cm, _RANGE_CM[1] + 1),
            orientation=mav.MAV_SENSOR_ROTATION_PITCH_270,
        )

    def _time(self) -> Message:
        return mav.MAVLink_system_time_message(self._bus.utc_us, self._autopilot.boot_ms)

    def _mission(self) -> Message:
        total = len(self._autopilot.plans.items[MISSION])
        seq = min(self._autopilot.navigator.mission_index, max(total - 1, 0))
        return build("MISSION_CURRENT", seq=seq, total=total)
