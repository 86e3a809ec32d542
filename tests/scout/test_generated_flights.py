"""Generated flights, judged by plain geometry that shares nothing with the guard.

Set GUARD_CASES=100000 for the long form.
"""

import math
import os
import random
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
import shapely

from edge.link.mavlink import mav
from edge.records import Position
from edge.scout.aircraft import FenceZone, Setup
from edge.scout.events import Halt
from edge.scout.planner import Planner, Trip
from edge.station import core
from tests.support.bench_flight import (
    FRAME,
    GUIDED,
    HOME_AMSL_M,
    LOITER,
    RTL,
    BenchFlight,
    field_of,
)

CASES = int(os.environ.get("GUARD_CASES", "400"))
HOME = shapely.Point(0, 0)


@dataclass
class World:
    shape: shapely.Geometry
    obstacles: list
    fence: shapely.Geometry
    setup: Setup
    top_m: float
    """The highest canopy, above home."""
    ground_m: float
    ceiling_m: float
    range_m: float


def star(rng, x, y, radius_m):
    count = rng.randint(4, 8)
    angles = [(k + rng.uniform(0, 0.8)) * math.tau / count for k in range(count)]
    radii = [radius_m * rng.uniform(0.4, 1) for _ in angles]
    return shapely.Polygon(
        [(x + r * math.cos(a), y + r * math.sin(a)) for a, r in zip(angles, radii, strict=True)]
    )


def make_world(rng):
    def somewhere():
        return rng.uniform(-130, 130), rng.uniform(-130, 130)

    shape = star(rng, rng.uniform(-50, 50), rng.uniform(-50, 50), rng.uniform(80, 170))
    if rng.random() < 0.5:
        shape -= star(rng, *somewhere(), 30)
    obstacles = [shapely.Point(somewhere()) for _ in range(rng.randint(0, 1))]
    if rng.random() < 0.3:
        obstacles.append(shapely.LineString([somewhere(), somewhere()]))
    radius_m = rng.uniform(60, 300)
    fence, zones = HOME.buffer(radius_m, quad_segs=32), []
    for inclusion in rng.sample([True, False], rng.randint(0, 2)):
        zone = star(rng, 0, 0, 220) if inclusion else star(rng, *somewhere(), 35)
        fence = fence & zone if inclusion else fence - zone
        zones.append(
            FenceZone(inclusion, tuple(FRAME.to_latlon(*p) for p in zone.exterior.coords[:-1]))
        )
    top_m, ground_m = rng.uniform(25, 80), rng.uniform(0, 5)
    setup = Setup(zones=tuple(zones), fence_radius_m=radius_m, fence_top_m=top_m, fence_margin_m=2)
    return World(
        shape, obstacles, fence, setup, ground_m + 2, ground_m, min(top_m, 60), rng.uniform(60, 300)
    )


class HostilePolicy:
    def __init__(self, rng):
        self.rng = rng

    def choose(self, belief, situation):
        allowed, count = np.flatnonzero(situation.allowed).tolist(), len(situation.allowed)
        if allowed and self.rng.random() < 0.9:
            return self.rng.choice(allowed)
        return self.rng.choice([None, -1, count, self.rng.randrange(count)])

    def sampling(self, belief, cell):
        return belief.sampling_at(cell)


def corrupt(rng, trip):
    """What a faulty planner might ask for."""
    legs = list(trip.legs)
    index = rng.randrange(len(legs))
    lat, lon, alt_amsl_m = legs[index]
    anywhere = FRAME.to_latlon(rng.uniform(-200, 200), rng.uniform(-200, 200))
    legs[index] = rng.choice(
        [
            Position(*anywhere, alt_amsl_m),
            Position(*anywhere, HOME_AMSL_M + rng.uniform(-5, 90)),
            Position(lat, lon, HOME_AMSL_M + rng.uniform(-5, 90)),
            Position(lat, lon, alt_amsl_m - HOME_AMSL_M),
            Position(lat, lon, math.nan),
            Position(math.inf, lon, alt_amsl_m),
            Position(0.0, 0.0, alt_amsl_m),
            legs[-1],
        ]
    )
    return Trip(tuple(legs[index:]), trip.cell)


def take_over(rng, flight):
    """Whether the station must now stay silent."""
    kind = rng.choice(["mode", "flick", "failsafe", "target", "link", "gps", "pause", "battery"])
    if kind == "pause":
        flight.core.handle(flight.now_s, Halt("paused"))
    elif kind == "battery":
        flight.battery = rng.uniform(0, 30)
    elif kind == "target":
        flight.target = np.array([rng.uniform(-90, 90), rng.uniform(-90, 90), rng.uniform(20, 40)])
    elif kind == "link":
        flight.now_s += rng.uniform(3, 30)
    elif kind == "gps":
        flight.fix = rng.randrange(3)
    elif kind == "failsafe":
        flight.status = mav.MAV_STATE_CRITICAL
    else:
        flight.mode = rng.choice([LOITER, RTL])
        flight.report()
        flight.mode = GUIDED if kind == "flick" else flight.mode
    return kind not in ("pause", "battery")


def check_command(world, start, end, previous):
    assert np.isfinite(end).all()
    leg = shapely.LineString([start[:2], end[:2]])
    beyond = leg.difference(world.shape)
    # Only the strip from the launch point into the field may lie outside it.
    assert beyond.is_empty or (HOME.hausdorff_distance(beyond) <= 41 and not well_inside(world))
    assert world.fence.covers(leg)
    assert all(leg.distance(obstacle) >= 15 for obstacle in world.obstacles)
    assert math.hypot(*end[:2]) <= world.range_m
    if previous and halts_on(previous, start, end):
        return
    assert world.top_m + 5 <= end[2] + 0.001 <= world.ceiling_m
    if leg.length > 1.5:
        assert min(start[2], end[2]) + 0.001 >= world.top_m + 10


def well_inside(world):
    return world.shape.buffer(-12).contains(HOME)


def halts_on(leg, at, target):
    on_leg = math.dist(leg[0], target) + math.dist(target, leg[1]) < math.dist(*leg) + 0.1
    return on_leg and math.dist(at, target) < 2


def fly_case(seed, monkeypatch, tally):
    rng = random.Random(seed)
    monkeypatch.setattr(core, "load_policy", lambda _: HostilePolicy(rng))
    while True:
        world, flight = make_world(rng), BenchFlight(rng.uniform(3, 22), step_s=rng.uniform(4, 12))
        field = field_of(world.shape, world.obstacles)
        if not flight.begin(field, world.setup, world.ground_m, max_range_m=world.range_m):
            break
    flight.speed_m_s, flight.battery = rng.uniform(3, 10), rng.uniform(30, 100)
    if rng.random() < 0.4:
        planner = flight.core.sortie._planner
        planner.next_stop = lambda now: (t := Planner.next_stop(planner, now)) and corrupt(rng, t)
        tally["with corrupted legs"] += 1
    wind_m, upset_at, allowed = rng.uniform(0, 0.8), rng.randrange(24), None
    loss = rng.choice([0, 0, 0.3])
    for step in range(upset_at + 5):
        flight.gust = (
            np.array([rng.uniform(-1, 1), rng.uniform(-1, 1), rng.uniform(-0.3, 0.3)]) * wind_m
        )
        flight.obeys = rng.random() > loss
        if step == upset_at and take_over(rng, flight):
            allowed = len(flight.commands)
        flight.step()
        if flight.core.sortie is None and step < upset_at:
            break
    if allowed is not None:
        assert len(flight.commands) == allowed
        assert flight.core.sortie is None
        tally["with authority taken away"] += 1
    previous = None
    for start, end in flight.commands:
        check_command(world, start, end, previous)
        if not (previous and halts_on(previous, start, end) and math.dist(start, end) < 2):
            previous = start, end
    tally["commands"] += len(flight.commands)


@pytest.mark.timeout(120 + CASES // 5)
def test_no_command_breaks_a_limit_or_overrides_the_pilot(monkeypatch):
    tally, violations = Counter(), {}
    for seed in range(CASES):
        try:
            fly_case(seed, monkeypatch, tally)
        except AssertionError as error:
            violations[seed] = error
        monkeypatch.undo()
    print(f"{CASES} cases: {dict(tally)}, {len(violations)} with a violation")
    assert violations == {}
    assert tally["commands"] > 2 * CASES
    assert tally["with authority taken away"] > CASES / 4
