"""A scripted flight with exact truth, heard over a jittery link."""

import math
from dataclasses import dataclass

import numpy as np
import pyproj
from scipy.spatial.transform import Rotation

from edge.geo.projection import View
from edge.geo.terrain import Surface
from edge.link.mavlink import Received, mav
from edge.link.poses import PoseHistory
from edge.records import Exposure, Lens
from edge.settings.geotag import GeotagSettings

MAP = pyproj.Proj(proj="tmerc", lat_0=-17.8, lon_0=31.05, ellps="WGS84")
GROUND_M, CANOPY_M, HEIGHT_M = 1480.0, 2.0, 20.0
SPEED_M_S = 5.0
STATION_EPOCH_S = 1_800_000_000.0
UTC_AT_BOOT_S = STATION_EPOCH_S - 101.4
SHUTTER_LAG_S = 0.15
LENS = Lens(4000, 3000, 3500.0, 3500.0, 1999.5, 1499.5)
AUTOPILOT, CAMERA, GIMBAL, STATION = (1, 1), (1, 100), (1, 154), (250, 191)


def heard(at_s, message, sender=AUTOPILOT):
    """The message as it comes off the wire."""
    packet = message.pack(mav.MAVLink(None, *sender))
    return Received(at_s, mav.MAVLink(None).decode(bytearray(packet)))


def position(boot_s, north_m=0.0, east_m=0.0, height_m=HEIGHT_M, velocity=(0, 0)):
    lon, lat = MAP(east_m, north_m, inverse=True)
    return mav.MAVLink_global_position_int_message(
        *map(round, (boot_s * 1e3, lat * 1e7, lon * 1e7, (GROUND_M + height_m) * 1e3)),
        *map(round, (height_m * 1e3, velocity[0] * 100, velocity[1] * 100, 0, 0)),
    )


def attitude(boot_s, roll_deg=0.0, pitch_deg=0.0, yaw_deg=0.0):
    angles = np.radians([roll_deg, pitch_deg, math.remainder(yaw_deg, 360)])
    return mav.MAVLink_attitude_message(round(boot_s * 1e3), *angles, 0, 0, 0)


def turned(roll_deg, pitch_deg, yaw_deg):
    return Rotation.from_euler("ZYX", [yaw_deg, pitch_deg, roll_deg], degrees=True)


def gimbal(boot_s, turn, flags=44, failures=0):
    nan = math.nan
    return mav.MAVLink_gimbal_device_attitude_status_message(
        0, 0, round(boot_s * 1e3), flags, np.roll(turn.as_quat(), 1), nan, nan, nan, failures
    )


def gps(fix_type=3, h_acc_mm=0, eph=100):
    return mav.MAVLink_gps_raw_int_message(0, fix_type, 0, 0, 0, eph, 0, 0, 0, 12, 0, h_acc_mm)


def announcement(camera_s, index=0, result=1):
    return mav.MAVLink_camera_image_captured_message(
        round(camera_s * 1e3), 0, 0, 0, 0, 0, 0, [0, 0, 0, 0], index, result, b""
    )


def feedback(utc_s, index):
    return mav.MAVLink_camera_feedback_message(round(utc_s * 1e6), 0, 0, index, *[0] * 9)


def _state(boot_s):
    """Circles of 30 m at 5 m/s, nose down and rocking in gusts: place, velocity and attitude."""
    turn = SPEED_M_S / 30 * boot_s
    place = 30 * np.array([math.sin(turn), -math.cos(turn)])
    velocity = SPEED_M_S * np.array([math.cos(turn), math.sin(turn)])
    roll_deg, pitch_deg = 5 + 4 * math.sin(1.9 * boot_s), -15 + 5 * math.sin(1.3 * boot_s)
    return place, velocity, (roll_deg, pitch_deg, math.degrees(turn))


@dataclass(frozen=True)
class Flight:
    timing: str
    """autopilot, announcement or video."""
    mount: str = "gimbal"
    rate: float = 1.0
    """The autopilot's seconds in one of the station's. Link delays are in the autopilot's."""
    jitter_s: float = 0.2
    timesync: bool = True
    camera_clock: bool = True
    seconds: int = 120
    seed: int = 0

    def station_s(self, boot_s):
        return STATION_EPOCH_S + (boot_s - 100) / self.rate

    def fly(self):
        """Each shot's true boot time, and the pose that the station gave it."""
        rng = np.random.default_rng(self.seed)
        stream, shots = [], []

        def delay_s():
            return 0.02 + rng.uniform(0, self.jitter_s)

        def send(boot_s, message, sender=AUTOPILOT):
            stream.append(heard(self.station_s(boot_s + delay_s()), message, sender))
            return stream[-1].at_s

        for tick in range(self.seconds * 10):
            boot_s = 100 + tick / 10
            place, velocity, angles = _state(boot_s)
            send(boot_s, position(boot_s, *place, velocity=velocity))
            send(boot_s, attitude(boot_s, *angles))
            if tick % 2 == 0:
                send(boot_s, gimbal(boot_s, turned(0, -75, 0)))
            if tick % 10 == 0:
                utc_us = round((UTC_AT_BOOT_S + boot_s) * 1e6)
                send(boot_s, mav.MAVLink_system_time_message(utc_us, round(boot_s * 1e3)))
            if self.timesync and tick % (5 * self.rate) == 0:
                request = mav.MAVLink_timesync_message(0, tick + 1)
                stream.append(heard(self.station_s(boot_s), request, STATION))
                got_s = boot_s + delay_s()
                send(got_s, mav.MAVLink_timesync_message(round(got_s * 1e9), tick + 1))
        for boot_s in np.arange(104, 97 + self.seconds, 1.53):
            if self.timing == "autopilot":
                trigger_s = boot_s - SHUTTER_LAG_S
                at_s = self.station_s(trigger_s + delay_s())
                exposure = Exposure(at_s, 0.1, utc_s=UTC_AT_BOOT_S + trigger_s)
            elif self.timing == "announcement":
                report = announcement((boot_s - 77) * self.camera_clock, len(shots))
                exposure = Exposure(send(boot_s, report, CAMERA), 0.0)
            else:
                exposure = Exposure(self.station_s(boot_s), 0.0)
            shots.append((boot_s, exposure))
        history = PoseHistory(GeotagSettings(mount=self.mount, shutter_lag_s=SHUTTER_LAG_S))
        poses = []
        for received in sorted(stream, key=lambda received: received.at_s):
            history.update(received)
            # As in flight, a pose is asked for as soon as it can be, with no hindsight.
            if len(poses) < len(shots):
                boot_s, exposure = shots[len(poses)]
                if received.at_s >= exposure.station_s and history.settled(exposure):
                    poses.append((boot_s, history.pose_at(exposure)))
        assert len(poses) == len(shots)
        return poses

    def errors(self, sensor_noise=False):
        """The errors and the stated radii, in metres, of ten random pixels a frame.

        `sensor_noise` moves the truth by what the station cannot know: 1.5 m of GPS error an axis,
        1 m of height, 1 degree of tilt, 3 of heading, and ground that is 2 m off level.
        """
        rng = np.random.default_rng(self.seed)
        errors_m, radii_m = [], []
        for boot_s, pose in self.fly():
            view = View(LENS, pose, Surface(GROUND_M, CANOPY_M))
            place, _, angles = _state(boot_s)
            camera = turned(*angles) * turned(0, -90, 0)
            if self.mount == "gimbal":
                camera = turned(0, -75, angles[2])
            for x, y in rng.uniform((0, 0), (4000, 3000), (10, 2)):
                noise = rng.normal(0, [1.5, 1.5, 1, 2, 1, 1, 3]) * sensor_noise
                ray = (Rotation.from_rotvec(noise[4:], degrees=True) * camera).apply(
                    [LENS.fx_px, x - LENS.cx_px, y - LENS.cy_px]
                )
                drop_m = HEIGHT_M - CANOPY_M + noise[2] + noise[3]
                north_m, east_m = place + noise[:2] + ray[:2] / ray[2] * drop_m
                found = view.place(x, y)
                errors_m.append(math.dist(MAP(found.lon, found.lat), (east_m, north_m)))
                radii_m.append(found.error_m)
        return np.array(errors_m), np.array(radii_m)
