"""Renders the field from any view.

Leaves sit on a jittered hexagonal lattice. All that a leaf is comes from a hash of its lattice
place, so nothing is stored and every view of a place agrees.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from edge.geo.local import XY
from edge.records import Crop
from edge.sim.field import SimField, make_field
from edge.sim.leaves import HEALTHY, LEAF_PIXEL_M, Leaves, Pixels, load_photos
from edge.sim.optics import HEIGHT_PX, WIDTH_PX, Points, View
from edge.sim.painting import paint_leaves

_MAX_LEAVES_DRAWN = 4000
_DISTANT_STEP_PX = 6
_JITTER = 0.2
_SHADE, _SOIL, _SKY = (26, 42, 26, 255), (128, 104, 80, 255), (170, 200, 235, 255)


class DiseasedLeaf(NamedTuple):
    patch: int
    xy: XY
    pixel: tuple[float, float]


@dataclass(frozen=True)
class Sight:
    """What a view truly holds."""

    patches: tuple[int, ...]
    diseased_leaves: tuple[DiseasedLeaf, ...] | None
    """Those whose middle is in the frame. None from too far to draw single leaves."""


class _Laid(NamedTuple):
    xy: Points
    turn_rad: Points
    picture: NDArray[np.intp]
    patch: NDArray[np.intp]
    """-1 for a healthy leaf."""
    level: Points


class Canopy:
    def __init__(
        self, crop: Crop = "maize", seed: int = 0, photos: Path | None = None, area_ha: float = 8.0
    ) -> None:
        self.leaves: Leaves = load_photos(photos, seed) if photos else paint_leaves(crop)
        self.field: SimField = make_field(crop, self.leaves.diseases, seed, area_ha)
        self._seed = seed
        self._lattice = self.leaves.spacing_m * np.array([[1, 0], [0.5, math.sqrt(0.75)]])
        by_label = self.leaves.by_label
        self._pictures = [picture for pictures in by_label.values() for picture in pictures]
        self._colours = np.array(
            [cv2.mean(picture, picture[..., 3].copy()) for picture in self._pictures], np.uint8
        )
        counts = {label: len(pictures) for label, pictures in by_label.items()}
        firsts = dict(zip(counts, np.cumsum([0, *counts.values()]), strict=False))
        # Healthy comes last, where a patch index of -1 finds it.
        labels = [*(patch.disease for patch in self.field.patches), HEALTHY]
        self._ranges = np.array([(firsts[label], counts[label]) for label in labels])

    def render(self, view: View) -> Pixels:
        """The RGB frame."""
        laid = self._leaves_near(view)
        frame = self._from_afar(view) if laid is None else self._leaf_by_leaf(view, laid)
        return cv2.cvtColor(frame, cv2.COLOR_RGBA2RGB)

    def sight(self, view: View) -> Sight:
        footprint, laid = view.footprint(), self._leaves_near(view)
        if footprint is None:
            return Sight((), None)
        seen = shapely.Polygon(footprint)
        patches = tuple(
            index
            for index, patch in enumerate(self.field.patches)
            if seen.distance(shapely.Point(patch.centre_xy)) <= patch.radius_m
        )
        if laid is None:
            return Sight(patches, None)
        chosen = (laid.patch >= 0) & shapely.contains_xy(seen, laid.xy)
        places = laid.xy[chosen]
        leaves = zip(
            laid.patch[chosen].tolist(),
            places.tolist(),
            view.to_pixels(places).tolist(),
            strict=True,
        )
        return Sight(
            patches, tuple(DiseasedLeaf(p, (x, y), (u, v)) for p, (x, y), (u, v) in leaves)
        )

    def _lay(self, cells: NDArray[np.int64]) -> _Laid:
        east, north, turn, pick, luck, level = _hashed_uniforms(cells, self._seed, 6)
        shift = (np.column_stack([east, north]) - 0.5) * 2 * _JITTER * self.leaves.spacing_m
        xy = cells @ self._lattice + shift
        patch, share = self.field.disease_at(xy)
        patch[luck >= share] = -1
        first, count = self._ranges[patch].T
        return _Laid(xy, turn * math.tau, first + (pick * count).astype(np.intp), patch, level)

    def _leaves_near(self, view: View) -> _Laid | None:
        """The leaves that may show, lowest first. None if they are too many."""
        if (footprint := view.footprint()) is None:
            return None
        reach_m = max(self._pictures[0].shape) * LEAF_PIXEL_M / 2 + self.leaves.spacing_m / 2
        near = shapely.Polygon(footprint).buffer(reach_m, quad_segs=2)
        corners = shapely.get_coordinates(near) @ np.linalg.inv(self._lattice)
        low, high = np.floor(corners.min(0)).astype(int), np.ceil(corners.max(0)).astype(int)
        if near.area / np.linalg.det(self._lattice) > _MAX_LEAVES_DRAWN:
            return None
        cells = np.mgrid[low[0] : high[0] + 1, low[1] : high[1] + 1].reshape(2, -1).T
        places = cells @ self._lattice
        grown = shapely.contains_xy(near, places) & shapely.contains_xy(
            self.field.boundary_xy, places
        )
        laid = self._lay(cells[grown])
        order = np.argsort(laid.level)
        return _Laid(*(column[order] for column in laid))  # type: ignore[arg-type]

    def _leaf_by_leaf(self, view: View, laid: _Laid) -> Pixels:
        frame = np.empty((HEIGHT_PX, WIDTH_PX, 4), np.uint8)
        if len(laid.xy) == 0:
            return self._from_afar(view)
        cv2.rectangle(frame, (0, 0), (WIDTH_PX, HEIGHT_PX), _SHADE, cv2.FILLED)
        # A leaf is so small in the view that an affine map places it to a fraction of a pixel.
        cos, sin = np.cos(laid.turn_rad), np.sin(laid.turn_rad)
        middles = view.to_pixels(laid.xy)
        rights = view.to_pixels(laid.xy + np.column_stack([cos, sin]) * LEAF_PIXEL_M) - middles
        downs = view.to_pixels(laid.xy + np.column_stack([sin, -cos]) * LEAF_PIXEL_M) - middles
        halvings = max(0, round(-math.log2(np.median(np.hypot(*rights.T))) - 0.2))
        axes = np.stack([rights, downs], axis=2) * 2**halvings
        shrunk = {
            index: _halved(self._pictures[index], halvings) for index in set(laid.picture.tolist())
        }
        half_size = (np.array(shrunk[laid.picture[0]].shape[1::-1]) - 1) / 2
        reaches = np.abs(axes) @ half_size
        lows = np.clip(middles - reaches, 0, (WIDTH_PX, HEIGHT_PX)).astype(int)
        highs = np.clip(middles + reaches + 1, 0, (WIDTH_PX, HEIGHT_PX)).astype(int)
        maps = np.dstack([axes, middles - axes @ half_size - lows])
        for index, affine, (x0, y0), (x1, y1) in zip(
            laid.picture.tolist(), maps, lows.tolist(), highs.tolist(), strict=True
        ):
            if x1 > x0 and y1 > y0:
                leaf = cv2.warpAffine(shrunk[index], affine, (x1 - x0, y1 - y0))
                _, solid = cv2.threshold(cv2.extractChannel(leaf, 3), 200, 255, cv2.THRESH_BINARY)
                cv2.copyTo(leaf, solid, frame[y0:y1, x0:x1])
        return frame

    def _from_afar(self, view: View) -> Pixels:
        """Each leaf as a dab of its mean colour, at a cost that no height or tilt can raise."""
        rows, columns = np.mgrid[0:HEIGHT_PX:_DISTANT_STEP_PX, 0:WIDTH_PX:_DISTANT_STEP_PX]
        pixels = np.column_stack([columns.ravel(), rows.ravel()]) + (_DISTANT_STEP_PX - 1) / 2
        places = view.to_canopy(pixels)
        dabs = np.where(np.isnan(places[:, :1]), _SKY, _SOIL).astype(np.uint8)
        grown = shapely.contains_xy(self.field.boundary_xy, places)
        cells = np.rint(places[grown] @ np.linalg.inv(self._lattice)).astype(np.int64)
        dabs[grown] = self._colours[self._lay(cells).picture]
        return cv2.resize(dabs.reshape(*rows.shape, 4), (WIDTH_PX, HEIGHT_PX))


def _halved(picture: Pixels, times: int) -> Pixels:
    for _ in range(times):
        picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return picture


def _hashed_uniforms(cells: NDArray[np.int64], seed: int, count: int) -> list[Points]:
    """SplitMix64, started from each cell."""
    state = (cells[:, 0] * 0x1F123BB5_159A55E5 + cells[:, 1] * 0x5851F42D_4C957F2D).view(np.uint64)
    state = state + np.uint64(seed * 0xD1342543_DE82EF95 % 2**64)
    draws = []
    for _ in range(count):
        state = state + np.uint64(0x9E3779B9_7F4A7C15)
        bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D_1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB_133111EB)
        draws.append((bits >> np.uint64(11)) / 2.0**53)
    return draws
