"""Random fields, flights and epidemics."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.random import Generator
from scipy import ndimage
from shapely import affinity
from shapely.geometry.base import BaseGeometry

from edge.geo.local import XY
from edge.survey.cells import Cells, Flags, Floats, Indices

CLUSTERED = ("focal", "wind_blown", "edge")
EPIDEMICS = (*CLUSTERED, "patchy", "scattered", "none")
PRIORS = ("none", "useful", "misleading", "revisit")
SMALLEST_FOCUS = 3


@dataclass(frozen=True)
class Scenario:
    area_ha: float
    epidemic: str
    diseased_share: float
    prior: str = "none"
    prior_strength: float = 0.6
    """How well the stress map correlates with the epidemic that it was drawn from."""
    usable_s: float = 18 * 60
    most_stops: float = math.inf
    range_m: float = 5000.0
    speed_m_s: float = 8.0
    stop_s: float = 10.0
    most_wind_m_s: float = 5.0
    hit_rate: float = 0.85
    """The chance that a stop in a diseased cell shows it."""
    false_alarm_rate: float = 0.02
    cannot_tell_rate: float = 0.03


def random_scenario(random: Generator) -> Scenario:
    scenario = Scenario(
        area_ha=2 * 80 ** random.triangular(0, 0.72, 1),
        epidemic=str(random.choice(EPIDEMICS, p=[0.28, 0.2, 0.2, 0.12, 0.1, 0.1])),
        diseased_share=random.triangular(0.02, 0.08, 0.24),
        prior=str(random.choice(PRIORS, p=[0.6, 0.16, 0.14, 0.1])),
        prior_strength=random.uniform(0.2, 0.85),
        usable_s=random.triangular(240, 1080, 1700),
        range_m=500.0 if random.random() < 0.15 else 5000.0,
        speed_m_s=random.uniform(4, 12),
        stop_s=random.triangular(7, 8, 26),
        most_wind_m_s=7.0,
        hit_rate=random.uniform(0.72, 0.98),
        false_alarm_rate=random.uniform(0, 0.04),
        cannot_tell_rate=random.uniform(0, 0.07),
    )
    if random.random() < 0.12:
        return replace(scenario, usable_s=1e5, most_stops=int(random.integers(15, 130)))
    return scenario


def random_boundary(random: Generator, area_ha: float) -> BaseGeometry:
    """A rectangle, pivot circle, L or irregular polygon, sometimes with a pond."""
    shape: BaseGeometry = shapely.box(-1, -1, 1, 1)
    kind = random.choice(["rectangle", "pivot", "ell", "irregular"], p=[0.4, 0.15, 0.15, 0.3])
    if kind == "pivot":
        shape = shapely.Point(0, 0).buffer(1, quad_segs=6)
    elif kind == "ell":
        west, south = random.uniform(-0.3, 0.5, 2)
        shape -= shapely.box(west, south, 2, 2)
    elif kind == "irregular":
        corners = int(random.integers(5, 9))
        angles = (np.arange(corners) + random.uniform(0, 0.7, corners)) * math.tau / corners
        radii = random.uniform(0.6, 1.3, corners)
        shape = shapely.Polygon(np.column_stack([radii * np.cos(angles), radii * np.sin(angles)]))
    if random.random() < 0.15:
        shape -= shapely.Point(random.uniform(-0.4, 0.4, 2)).buffer(0.15, quad_segs=3)
    if kind != "pivot":
        shape = affinity.scale(shape, 5 ** random.triangular(0, 0, 1), 1)
    shape = affinity.rotate(shape, random.choice([0, 90, random.uniform(0, 360)]))
    scale = math.sqrt(area_ha * 10_000 / shape.area)
    return affinity.scale(shape, scale, scale)


def random_edge_point(random: Generator, boundary: BaseGeometry) -> XY:
    point = boundary.boundary.interpolate(random.random(), normalized=True)
    return point.x, point.y


def random_epidemic(
    random: Generator, cells: Cells, scenario: Scenario, wind_rad: float
) -> Indices:
    """The cells under the most pressure, up to the scenario's share, worst first."""
    count = (
        0 if scenario.epidemic == "none" else max(1, round(scenario.diseased_share * len(cells)))
    )
    pressure = random.normal(size=len(cells))
    if scenario.epidemic in CLUSTERED:
        # The noise leaves ragged rims and a few outliers.
        pressure = 0.2 * pressure - _remoteness(random, cells, scenario.epidemic, count, wind_rad)
    elif scenario.epidemic == "patchy":
        pressure += random.uniform(0.5, 2) * smooth_noise(random, cells, random.uniform(0.7, 3))
    return np.argsort(-pressure)[:count]


def smooth_noise(random: Generator, cells: Cells, sigma_cells: float) -> Floats:
    image = ndimage.gaussian_filter(random.normal(size=cells.shape), sigma_cells)
    return standardised(cells.sample(image))


def standardised(values: Floats) -> Floats:
    return (values - float(values.mean())) / (float(values.std()) or 1.0)


def label_foci(cells: Cells, diseased: Flags) -> Indices:
    """Numbers from 1 the large enough patches, joined by sides or corners. Other cells get 0."""
    patches = cells.sample(ndimage.label(cells.raster(diseased), np.ones((3, 3)))[0])
    return np.where(np.bincount(patches)[patches] >= SMALLEST_FOCUS, patches, 0)


def _remoteness(
    random: Generator, cells: Cells, epidemic: str, count: int, wind_rad: float
) -> Floats:
    """Each cell's distance from the nearest source, in that source's radii."""
    sources = 1 + random.poisson(count / (10 * 5 ** random.random()))
    sizes = random.lognormal(0, 0.7, sources)
    radii_m = cells.cell_m * np.sqrt(count * sizes / sizes.sum() / math.pi)
    if epidemic == "edge":
        origins = np.array([random_edge_point(random, cells.boundary) for _ in range(sources)])
        radii_m *= math.sqrt(2)
    else:
        origins = cells.centres[random.integers(len(cells), size=sources)]
    offsets = (cells.centres[:, None] - origins) @ np.array([1, 1j])
    offsets *= np.exp(-1j * wind_rad)
    downwind_m, across_m = offsets.real, offsets.imag
    if epidemic == "wind_blown":
        downwind_m = downwind_m / np.where(downwind_m > 0, random.uniform(2, 4), 0.6)
        across_m = across_m / 0.6
    return np.asarray((np.hypot(downwind_m, across_m) / radii_m).min(axis=1))
