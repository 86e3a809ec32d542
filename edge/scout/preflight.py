"""What must be true before the station takes any authority."""

from shapely import Point

from edge.errors import UserError
from edge.scout.aircraft import Aircraft
from edge.scout.airspace import SLACK_M, Airspace
from edge.scout.events import Begin
from edge.scout.guard import LOST_S, doubt, fault

_HOVERING_M_S = 1.0
_AIRBORNE_M = 2.0


def refusals(begin: Begin, aircraft: Aircraft) -> list[str]:
    """Everything that stands in the way, each with its remedy."""
    if aircraft.link_age_s > LOST_S:
        return ["The aircraft is not heard. Check its power, the radio and link.address."]
    if aircraft.unsupported:
        return [f"{aircraft.unsupported}. Fly a mission and use --listen-only."]
    reasons = list(begin.setup.problems)
    if begin.field.canopy_height_m is None:
        reasons.append(
            "The canopy height is unknown. Measure the tallest plants and give it with "
            "`cropscout field edit NAME --canopy-height-m H`."
        )
    if begin.field.dem is None and begin.highest_ground_m is None:
        reasons.append(
            "The field has no DEM. Give --highest-ground-m: how far its highest ground rises "
            "above this launch point."
        )
    if aircraft.home is None:
        reasons.append("There is no home position. Wait for a GPS fix before arming.")
    if aircraft.battery_percent is None:
        reasons.append("There is no valid battery reading. Set up the autopilot's battery monitor.")
    if found := fault(aircraft) or doubt(aircraft, begin.settings):
        reasons.append(
            f"Not now: {found}. The pilot must have the aircraft hovering in "
            f"{aircraft.obeying_mode}, with a good GPS fix and link, and its fence on."
        )
    elif aircraft.speed_m_s > _HOVERING_M_S:
        reasons.append("The aircraft is moving. Wait until it hovers.")
    return reasons


def check_starting_point(airspace: Airspace, aircraft: Aircraft) -> None:
    assert aircraft.position
    here = airspace.spot(aircraft.position)
    if airspace.routable.distance(Point(here.xy)) > SLACK_M / 2:
        raise UserError(
            "The aircraft is outside the permitted area. Have the pilot bring it over the launch "
            "point, or well inside the field."
        )
    # An autopilot that is slow to notice a landing would take a climb as a take-off.
    canopy_m = airspace.floor_amsl_m([here.xy], transit=False) - airspace.settings.stop_floor_m
    if here.alt_amsl_m < min(canopy_m, airspace.home.alt_amsl_m) + _AIRBORNE_M:
        raise UserError(f"The aircraft is too low. Have the pilot climb above {_AIRBORNE_M:g} m.")
    if here.alt_amsl_m > airspace.ceiling_amsl_m:
        raise UserError("The aircraft is above the ceiling. Have the pilot bring it lower.")
    if airspace.floor_amsl_m([here.xy], transit=True) + 1 > airspace.ceiling_amsl_m:
        raise UserError(
            "There is no room between the transit floor and the ceiling. Check the canopy height "
            "and highest ground, or raise the fence's top and flight.ceiling_m."
        )
