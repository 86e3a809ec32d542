"""The simulated aircraft's own mapping mission at 5 m/s, geotagged as it is heard."""

import math

import numpy as np

from edge.geo.lens import lens_from_sensor
from edge.geo.projection import View
from edge.geo.terrain import Surface
from edge.link.mavlink import Address, Received, mav
from edge.link.poses import PoseHistory
from edge.records import Exposure
from edge.settings.geotag import GeotagSettings
from edge.sim import optics
from edge.sim.bus import build, sent_by
from edge.sim.options import SimOptions
from edge.sim.radio import Air
from edge.sim.vehicle import Vehicle

US = Address(250, 191)
STEP_S = 0.02
LENS = lens_from_sensor(
    optics.FOCAL_LENGTH_MM, optics.WIDTH_PX * optics.PIXEL_MM, optics.WIDTH_PX, optics.HEIGHT_PX
)
STREAMS = {
    mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: 10,
    mav.MAVLINK_MSG_ID_ATTITUDE: 10,
    mav.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS: 5,
    mav.MAVLINK_MSG_ID_GPS_RAW_INT: 1,
    mav.MAVLINK_MSG_ID_SYSTEM_TIME: 1,
}


def _command(component, number, first, second=0):
    fields = {"command": number, "param1": first, "param2": second}
    return build("COMMAND_LONG", target_system=1, target_component=component, **fields)


def _requests(tick):
    if tick == 0:
        for stream, hertz in STREAMS.items():
            yield _command(1, mav.MAV_CMD_SET_MESSAGE_INTERVAL, stream, 1e6 / hertz)
    if tick % 25 == 0:
        yield build("TIMESYNC", tc1=0, ts1=tick + 1)
    if tick % 250 == 0:
        status = mav.MAVLINK_MSG_ID_CAMERA_CAPTURE_STATUS
        yield _command(100, mav.MAV_CMD_REQUEST_MESSAGE, status)


def _exposure(received):
    """Who timed a shot, and how."""
    message = received.message
    if received.kind == "CAMERA_FEEDBACK":
        return "autopilot", Exposure(received.at_s, 0.1, utc_s=message.time_usec / 1e6)
    if received.sender.component == 1:
        return "autopilot", Exposure(received.at_s, 0.1, boot_s=message.time_boot_ms / 1000)
    return "announcement", Exposure(received.at_s, 0.3)


def mission_errors(autopilot, mount, gps_error_m=0.0, shots=25, seed=0):
    """For each way of timing a frame, the errors and stated radii of its corners, in metres."""
    lag_s = 0.15
    options = SimOptions(
        autopilot=autopilot,
        mount=mount,
        pilot="mission",
        area_ha=2,
        seed=seed,
        wind_m_s=5,
        gps_error_m=gps_error_m,
        shutter_lag_s=lag_s,
    )
    vehicle = Vehicle(options)
    history = PoseHistory(GeotagSettings(mount=mount, shutter_lag_s=lag_s))
    up, down = Air(0, 0.2, f"up {seed}"), Air(0, 0.2, f"down {seed}")
    later, waiting, poses = [], [], {"autopilot": [], "announcement": []}
    for tick in range(round(600 / STEP_S)):
        now_s = tick * STEP_S
        requests = [sent_by(US, message) for message in _requests(tick)]
        sent = [reply for message in up.carry(now_s, requests) for reply in vehicle.handle(message)]
        for message in [*requests, *down.carry(now_s, sent + later)]:
            received = Received(now_s, message)
            history.update(received)
            if received.kind in ("CAMERA_FEEDBACK", "CAMERA_IMAGE_CAPTURED"):
                waiting.append(_exposure(received))
        later = vehicle.step(STEP_S)
        while waiting and history.settled(waiting[0][1]):
            timing, exposure = waiting.pop(0)
            poses[timing].append((history.pose_at(exposure), history.home_altitude_at(exposure)))
        if min(map(len, poses.values())) >= shots:
            return {timing: _compare(vehicle, found[:shots]) for timing, found in poses.items()}
    raise AssertionError("the mission took too few photos")


def _compare(vehicle, poses):
    right, bottom = optics.WIDTH_PX - 1, optics.HEIGHT_PX - 1
    corners = np.array([(0, 0), (right, 0), (right, bottom), (0, bottom)], float)
    field, results = vehicle.field, []
    for shot, (pose, home_amsl_m) in zip(vehicle.shots, poses, strict=False):
        view = View(LENS, pose, Surface(home_amsl_m, field.canopy_height_m))
        for pixel, true_xy in zip(corners, shot.view.to_canopy(corners), strict=True):
            place = view.place(*pixel)
            results.append(
                (math.dist(field.frame.to_xy(place.lat, place.lon), true_xy), place.error_m)
            )
    return np.transpose(results)
