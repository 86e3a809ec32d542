"""Where a scene's NDVI falls short of the rest of the field, and of the place's own past."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from edge.context.satellite.indices import Floats
from edge.records import Scene

PAST = timedelta(days=45)
_PAST_SCENES = 4
_LEAST_PIXELS = 9
_LEAST_CLEAR = 0.5
# An even field's spread is sensor noise, which must not be blown up into anomalies.
_LEAST_SPREAD = 0.02
METRES_A_DEGREE = 111_195


class Anomalies(NamedTuple):
    """In robust standard deviations, positive where the crop looks worse. NaN is unknown."""

    against_field: Floats
    against_past: Floats

    @property
    def combined(self) -> Floats:
        """A patch that was always poor counts half: it is likelier soil than disease."""
        both = (self.against_field + self.against_past) / 2
        return np.where(np.isnan(self.against_past), self.against_field, both)


def is_usable(scene: Scene) -> bool:
    known = np.isfinite(scene.indices["ndvi"][scene.inner])
    return bool(known.sum() >= _LEAST_PIXELS and known.mean() >= _LEAST_CLEAR)


def anomalies(scene: Scene, others: Sequence[Scene]) -> Anomalies:
    """The field's median is taken out of each date, so growth and ripening are no anomaly."""
    unknown = np.full(len(scene.lat), np.nan)
    if not is_usable(scene):
        return Anomalies(unknown, unknown)
    shortfall = _shortfall(scene)
    before = [aligned(_shortfall(each), each, scene) for each in earlier(scene, others)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A pixel that was always under cloud.
        usual = np.nanmedian(before[-_PAST_SCENES:], axis=0) if before else unknown
    return Anomalies(standardised(shortfall), standardised(shortfall - usual))


def earlier(scene: Scene, others: Sequence[Scene]) -> list[Scene]:
    """The same sensor's usable scenes of the weeks before."""
    return [
        other
        for other in others
        if other.sensor == scene.sensor and timedelta() < scene.day - other.day <= PAST
        if is_usable(other)
    ]


def aligned(values: Floats, source: Scene, target: Scene) -> Floats:
    """One scene's values on another's pixels."""
    if np.array_equal(source.lat, target.lat) and np.array_equal(source.lon, target.lon):
        return values
    return np.append(values, np.nan)[nearest_pixels(source, target.lat, target.lon)]


def nearest_pixels(scene: Scene, lat: Floats, lon: Floats) -> NDArray[np.intp]:
    """One past the last pixel, for a place that has none."""
    scale = METRES_A_DEGREE * np.array([1, np.cos(np.radians(scene.lat[0]))])
    tree = KDTree(np.column_stack([scene.lat, scene.lon]) * scale)
    return np.asarray(tree.query(np.column_stack([lat, lon]) * scale, 1, 0, 2, scene.pixel_m)[1])


def _shortfall(scene: Scene) -> Floats:
    """Edge pixels are left out: they are part road or hedge."""
    ndvi = np.where(scene.inner, scene.indices["ndvi"], np.nan)
    return np.asarray(np.nanmedian(ndvi) - ndvi)


def standardised(values: Floats, least_spread: float = _LEAST_SPREAD) -> Floats:
    if np.isnan(values).all():
        return values
    centred = values - np.nanmedian(values)
    return np.asarray(centred / max(1.4826 * float(np.nanmedian(abs(centred))), least_spread))
