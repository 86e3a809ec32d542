"""The messages that carry the flight logic's decisions."""

import math
import textwrap

from edge.link.mavlink import Address, Message, mav
from edge.records import Position

_TEXT_BYTES = 50


def reposition_message(autopilot: Address, target: Position) -> Message:
    """The only flight command that the station has.

    The altitude is above sea level, as PX4 takes it to be in any frame. The flags are 0: with 1,
    both autopilots would leave the pilot's mode, and even a failsafe, to obey.
    """
    keep_speed, no_flags, no_radius, keep_heading = -1, 0, 0, math.nan
    return mav.MAVLink_command_int_message(
        *autopilot,
        mav.MAV_FRAME_GLOBAL,
        mav.MAV_CMD_DO_REPOSITION,
        0,
        0,
        *(keep_speed, no_flags, no_radius, keep_heading),
        round(target.lat * 1e7),
        round(target.lon * 1e7),
        target.alt_amsl_m,
    )


def pilot_messages(text: str) -> list[Message]:
    """Whole lines, since not every ground station joins chunks."""
    lines = textwrap.wrap(text.encode("ascii", "replace").decode(), _TEXT_BYTES)
    return [mav.MAVLink_statustext_message(mav.MAV_SEVERITY_WARNING, x.encode()) for x in lines]
