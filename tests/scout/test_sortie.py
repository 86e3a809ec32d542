import math

import numpy as np
import pytest
import rasterio
import shapely

from edge.link.mavlink import mav
from edge.records import Diagnosis
from edge.scout.aircraft import FenceZone, Setup
from edge.scout.events import Bound, Halt, Shoot
from tests.support.bench_flight import (
    CANOPY_M,
    FRAME,
    GUIDED,
    LOITER,
    RTL,
    SQUARE,
    BenchFlight,
    field_of,
)

TRACK_TO_A_FIELD = shapely.box(-5, -4, 250, 4) | shapely.box(250, -50, 350, 50)


@pytest.fixture
def flight():
    return BenchFlight()


def crossings(flight):
    return [(a, b) for a, b in flight.commands if math.dist(a[:2], b[:2]) > 1.5]


def flown(flight):
    return shapely.MultiLineString([(a[:2], b[:2]) for a, b in crossings(flight)])


def test_nothing_is_commanded_before_the_survey_starts(flight):
    for _ in range(20):
        flight.step()
    assert flight.effects == []


def test_a_survey_climbs_crosses_descends_and_comes_home():
    flight = BenchFlight(height_m=3)
    assert flight.begin(max_stops=4, highest_ground_m=1.5) is None
    flight.run()

    heights_m = [round(to[2] - 1.5 - CANOPY_M, 2) for _, to in flight.commands]
    assert heights_m == [10.5, 10.5, 5.5] * 4 + [10.5, 10.5]
    assert len({shoot.stop for shoot in flight.of(Shoot)}) == 4
    assert flight.position[:2] == pytest.approx((0, 0), abs=0.05)
    assert flight.ended.complete


def test_a_small_field_is_seen_whole_and_no_stop_twice(flight):
    flight.begin(field_of(shapely.box(-10, -10, 49, 49)))
    flight.run()
    stops = [shoot.stop for shoot in flight.of(Shoot)]
    assert len(stops) == len(set(stops)) >= 9
    assert flight.ended.complete


def test_a_resumed_survey_repeats_no_stop(flight):
    field = field_of(shapely.box(-10, -10, 49, 49))
    flight.begin(field, max_stops=5)
    flight.run()
    before = [shoot.stop for shoot in flight.of(Shoot)]
    again = BenchFlight()
    again.begin(field, stops=tuple((stop, Diagnosis("clear")) for stop in before))
    again.run()
    after = [shoot.stop for shoot in again.of(Shoot)]
    assert after
    assert not set(after) & set(before)


def test_routes_go_round_concave_edges_holes_wires_and_exclusion_zones(flight):
    shape = SQUARE - shapely.box(60, 40, 100, 200) - shapely.box(10, 60, 30, 80)
    wire = shapely.LineString([(130, 20), (200, 20)])
    zone = FenceZone(False, (FRAME.to_latlon(140, 110),), 12.0)
    flight.drain_per_s = 0.01
    flight.begin(field_of(shape, [wire]), Setup(zones=(zone,)), policy="random", max_stops=25)
    flight.run()

    assert any(x > 110 and y > 130 for _, (x, y, _) in flight.commands)
    assert shape.buffer(-3).covers(flown(flight))
    assert flown(flight).distance(wire) >= 15
    assert flown(flight).distance(shapely.Point(140, 110)) >= 15


def test_a_launch_from_the_headland_is_flown_from_and_back_to(flight):
    assert flight.begin(field_of(shapely.box(20, -50, 120, 50)), max_stops=2) is None
    flight.run()
    assert flight.position[:2] == pytest.approx((0, 0), abs=0.05)


def test_stops_out_of_range_keep_the_survey_open_for_another_launch_point(flight):
    flight.begin(max_range_m=40)
    flight.run()
    assert max(math.hypot(*to[:2]) for _, to in flight.commands) < 37
    assert flight.ended.reason.startswith(f"{9 * 9 - len(flight.of(Shoot))} stops out of reach")
    assert not flight.ended.complete


def test_heights_follow_a_dem_anchored_at_home(flight, tmp_path):
    # A ridge 12 m high, in a DEM whose datum is 40 m off the aircraft's.
    x_m = np.arange(-100, 300, 2.0) + 1
    heights_m = np.tile(560 + 12 * (abs(x_m - 80) < 10), (200, 1)).astype("float32")
    crs = "+proj=aeqd +lat_0=46.5 +lon_0=7.2 +datum=WGS84"
    transform = rasterio.Affine(2, 0, -100, 0, -2, 300)
    with rasterio.open(
        tmp_path / "dem.tif", "w", "GTiff", 200, 200, 1, crs, transform, "float32"
    ) as dem:
        dem.write(heights_m, 1)
    field = field_of(SQUARE, dem=tmp_path / "dem.tif")
    assert flight.begin(field, highest_ground_m=None, policy="random", max_stops=10) is None
    flight.run()

    over_ridge = [(a, b) for a, b in crossings(flight) if min(a[0], b[0]) < 80 < max(a[0], b[0])]
    assert over_ridge
    assert all(min(a[2], b[2]) >= 12 + CANOPY_M + 10 for a, b in over_ridge)
    assert min(to[2] for _, to in flight.commands) == pytest.approx(CANOPY_M + 5.5, abs=0.01)


def flick(flight):
    flight.mode = LOITER
    flight.report()
    flight.mode = GUIDED


def reboot(flight):
    flight.boot_s = 1.0


def link_gap(flight):
    flight.now_s += 4


def radio_backlog(flight):
    flight.now_s -= 4
    flight.hear(mav.MAVLink_timesync_message(0, 77), sender=(250, 191))
    flight.now_s += 4
    flight.hear(mav.MAVLink_timesync_message(5, 77))


def link_dies_between_echoes(flight):
    flight.silent = {"POSITION_TARGET_GLOBAL_INT"}
    flight.step()
    flight.silent = {"ALL"}


def change(**values):
    return lambda flight: vars(flight).update(values)


@pytest.mark.parametrize(
    ("upset", "reason"),
    [
        (change(mode=LOITER), "the mode changed to LOITER"),
        (change(mode=RTL, status=mav.MAV_STATE_CRITICAL), "failsafe"),
        (change(status=mav.MAV_STATE_CRITICAL), "failsafe"),
        (flick, "the mode changed"),
        (change(target=np.array([30.0, 5.0, 25.0])), "a target that we did not send"),
        (change(target=None), "dropped our target"),
        (change(silent={"ALL"}), "the link is lost"),
        (change(silent={"GLOBAL_POSITION_INT"}), "stale"),
        (link_dies_between_echoes, "the link is lost"),
        (link_gap, "the link was lost"),
        (radio_backlog, "stale"),
        (reboot, "rebooted"),
        (change(fix=2), "GPS"),
        (change(armed=False), "disarmed"),
    ],
)
def test_authority_ends_in_silence_and_does_not_come_back(flight, upset, reason):
    flight.speed_m_s = 3.5
    flight.begin(field_of(shapely.box(-20, -20, 400, 400)), policy="random")
    flight.run_until_crossing()
    flight.step()
    sent = len(flight.commands)
    upset(flight)
    flight.run(steps=20)
    assert reason in flight.ended.reason

    vars(flight).update(mode=GUIDED, status=4, silent=set(), fix=3, armed=True)
    flight.core.handle(flight.now_s, Halt("paused"))
    for _ in range(40):
        flight.step()
    assert len(flight.commands) == sent


def test_pause_halts_the_aircraft_where_it_is(flight):
    flight.begin(policy="random")
    flight.run_until_crossing()
    flight.core.handle(flight.now_s, Halt("Paused"))
    flight.run()
    at, halt = flight.commands[-1]
    assert halt == pytest.approx(at, abs=0.05)
    assert flight.ended.reason == "Paused"


def test_a_halt_that_is_not_echoed_says_so(flight):
    flight.speed_m_s = 3.5
    flight.begin(policy="random")
    flight.run_until_crossing()
    flight.obeys = False
    flight.core.handle(flight.now_s, Halt("Paused"))
    flight.run()
    assert "NOT confirmed" in flight.ended.reason


def test_a_target_is_resent_until_echoed_and_an_ack_counts_for_nothing(flight):
    flight.obeys = False
    flight.begin()
    for _ in range(10):
        flight.step()
        flight.hear(mav.MAVLink_command_ack_message(192, mav.MAV_RESULT_ACCEPTED))
    assert len(flight.commands) > 2
    assert len({tuple(to) for _, to in flight.commands}) == 1
    flight.obeys = True
    flight.hear(mav.MAVLink_command_ack_message(192, mav.MAV_RESULT_UNSUPPORTED))
    flight.run(lambda: flight.of(Shoot))
    assert flight.of(Shoot)


def test_a_target_that_is_never_echoed_ends_the_flight(flight):
    flight.obeys = False
    flight.begin()
    flight.run()
    assert "did not take the target" in flight.ended.reason


@pytest.mark.parametrize(
    ("upset", "reason"),
    [
        (change(satellites=5), "GPS is too poor"),
        (change(gps_error_m=6.0), "GPS is too poor"),
        (change(fence_on=False), "the fence is switched off"),
        (change(range_m=3.0), "higher than entered"),
        (change(gust=np.array([60.0, -60.0, -4.0])), "off its route"),
        (change(home=(0.0, 0.0, -3.0)), "home position moved"),
    ],
)
def test_a_hazard_halts_the_aircraft(flight, upset, reason):
    flight.speed_m_s = 3.5
    flight.begin(policy="random")
    flight.run_until_crossing()
    upset(flight)
    flight.run()
    assert reason in flight.ended.reason
    assert flight.of(Shoot) == []


@pytest.mark.parametrize("drain_per_s", [0.04, 0.08, 0.25])
@pytest.mark.parametrize("speed_m_s", [2.0, 6.0])
def test_it_is_home_with_its_reserve_whatever_the_consumption(flight, drain_per_s, speed_m_s):
    flight.drain_per_s, flight.speed_m_s = drain_per_s, speed_m_s
    flight.begin(field_of(shapely.box(-20, -20, 300, 300)), policy="dqn")
    flight.run()
    assert flight.ended.reason.startswith("Battery low")
    assert flight.position[:2] == pytest.approx((0, 0), abs=0.05)
    assert 24 <= flight.battery <= 50


def test_the_reserve_clears_the_autopilots_own_failsafe(flight):
    flight.begin(setup=Setup(battery_failsafe_percent=50))
    flight.run()
    assert flight.battery > 54


@pytest.mark.parametrize("upset", [change(battery=20.0), change(silent={"SYS_STATUS"})])
def test_a_failing_battery_turns_it_back_at_once(flight, upset):
    flight.speed_m_s = 3.5
    flight.begin(field_of(shapely.box(-20, -20, 400, 400)), policy="random")
    flight.run_until_crossing()
    upset(flight)
    flight.run()
    assert [bound.purpose for bound in flight.of(Bound)] == ["stop", "home"]
    assert flight.position[:2] == pytest.approx((0, 0), abs=0.05)


def test_a_failed_photo_is_retaken_and_a_dead_camera_sends_it_home(flight):
    flight.diagnosis, flight.retake = None, True
    flight.begin(retakes=2)
    flight.run()
    assert len(flight.of(Shoot)) == 9
    assert len({shoot.stop for shoot in flight.of(Shoot)}) == 3
    assert flight.ended.reason.startswith("No usable photos")


@pytest.mark.parametrize(
    ("state", "begin", "remedy"),
    [
        ({"mode": LOITER}, {}, "hovering in GUIDED"),
        ({"armed": False}, {}, "not flying"),
        ({"fence_on": False}, {}, "fence is switched off"),
        ({"satellites": 6}, {}, "GPS is too poor"),
        ({}, {"field": field_of(TRACK_TO_A_FIELD)}, "from the body of the field"),
        ({"battery": -1}, {}, "battery monitor"),
        ({"velocity": np.array([4.0, 0, 0])}, {}, "Wait until it hovers"),
        ({"position": np.array([0.0, -19.0, 15.0])}, {}, "bring it over the launch point"),
        ({"position": np.array([0.0, 0.0, 70.0])}, {}, "bring it lower"),
        ({"position": np.array([0.0, 0.0, 0.2])}, {}, "climb above 2 m"),
        ({}, {"highest_ground_m": None}, "--highest-ground-m"),
        ({}, {"field": field_of(SQUARE, canopy_height_m=None)}, "--canopy-height-m"),
        ({}, {"field": field_of(shapely.box(200, 0, 300, 90))}, "200 m from the body"),
        ({}, {"field": field_of(SQUARE, [shapely.Point(5, 5)])}, "no-fly"),
        ({}, {"setup": Setup(problems=("Set FENCE_ENABLE to 1.",))}, "FENCE_ENABLE"),
        (
            {},
            {"setup": Setup(fence_top_m=17.0, fence_margin_m=1), "highest_ground_m": 6},
            "ceiling",
        ),
    ],
)
def test_start_refuses_and_names_the_remedy(flight, state, begin, remedy):
    vars(flight).update(state)
    flight.report()
    assert remedy in flight.begin(**begin)
    flight.step()
    assert flight.commands == []


def test_start_refuses_without_a_home_position(flight):
    flight.core.telemetry.clear()
    flight.silent = {"HOME_POSITION"}
    flight.report()
    assert "no home position" in flight.begin()


def test_ground_entered_as_below_the_launch_point_lowers_no_floor(flight):
    flight.begin(highest_ground_m=-10, max_stops=1)
    flight.run()
    assert min(to[2] for _, to in flight.commands) == pytest.approx(CANOPY_M + 5.5)


def test_an_echo_that_was_already_under_way_does_not_confirm_a_halt(flight):
    flight.begin(policy="random")
    flight.run(lambda: flight.of(Shoot))
    sent = len(flight.commands)
    flight.run(lambda: len(flight.commands) == sent + 1)
    flight.obeys = False
    flight.run(lambda: len(flight.commands) == sent + 2)
    crossing = flight.commands[-1][1]
    # The crossing is delayed on the way up, the halt is lost, and the old echo is on its way down.
    flight.hear(mav.MAVLink_timesync_message(0, 7), sender=(250, 191))
    flight.now_s += 0.6
    flight.hear(mav.MAVLink_timesync_message(1, 7))
    flight.core.handle(flight.now_s, Halt("Paused"))
    flight.step()
    flight.step()
    flight.target, flight.obeys = crossing, True
    flight.run()
    assert flight.ended.reason == "Paused"
    assert flight.target == pytest.approx(flight.commands[sent + 1][0], abs=0.05)


def test_a_moment_of_poor_gps_is_waited_out(flight):
    flight.begin(max_stops=2)
    flight.run_until_crossing()
    flight.satellites, sent = 7, len(flight.commands)
    for _ in range(8):
        flight.step()
    assert len(flight.commands) == sent
    flight.satellites = 12
    flight.run()
    assert flight.ended.complete


def test_a_field_cut_by_a_wire_is_not_called_complete(flight):
    wire = shapely.LineString([(45, -50), (45, 90)])
    flight.begin(field_of(shapely.box(-10, -10, 109, 29), [wire]))
    flight.run()
    assert flight.ended.reason.startswith("4 stops out of reach")
    assert not flight.ended.complete


def test_a_fault_in_the_logic_halts_the_aircraft(flight, monkeypatch):
    flight.begin(policy="random")
    flight.run_until_crossing()
    monkeypatch.setattr("edge.scout.energy.Energy.observe", lambda *_: 1 / 0)
    flight.run()
    at, halt = flight.commands[-1]
    assert halt == pytest.approx(at, abs=0.05)
    assert flight.ended.reason == "Survey paused: a fault in the station"


def test_an_attitude_that_is_not_a_number_is_dropped(flight):
    flight.hear(mav.MAVLink_attitude_message(200_000, math.inf, math.nan, 0, 0, 0, 0))
    flight.range_m, flight.silent = 13.0, {"ATTITUDE"}
    for _ in range(3):
        flight.step()
    assert flight.core.aircraft(1, flight.now_s).clearance_m == 13
