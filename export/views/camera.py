"""What the sun and a drone's camera do to a picture."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.vision.images import Image
from edge.vision.tiles import TILE_PX, resized

_SIZE = (TILE_PX, TILE_PX)


def photographed(tile: Image, random: Generator) -> Image:
    tile = _coloured(tile, random)
    if random.random() < 0.25:
        tile = _shadowed(tile, random)
    if random.random() < 0.4:
        tile = _blurred(tile, random)
    if random.random() < 0.2:
        noise = random.standard_normal(tile.shape, np.float32) * random.uniform(1, 6)
        tile = np.clip(tile + noise, 0, 255).astype(np.uint8)
    if random.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(45, 96))]
        jpeg = cv2.imencode(".jpg", tile[..., ::-1], quality)[1]
        tile = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)[..., ::-1]
    return np.ascontiguousarray(tile)


def _coloured(tile: Image, random: Generator) -> Image:
    """Saturation, white balance, exposure and tone curve: much of what tells sources apart."""
    saturation = np.exp(random.normal(0.03, 0.22))
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([[0.3, 0.59, 0.11]] * 3)
    gains = np.exp(random.normal(-0.03, 0.16) + random.normal(0, [0.05, 0.02, 0.08]))
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(random.normal(0, 0.18))
    mixed = cv2.transform(tile, gains[:, None] * mix)
    return np.asarray(cv2.LUT(mixed, curve.round().astype(np.uint8)), np.uint8)


def _shadowed(tile: Image, random: Generator) -> Image:
    field = random.standard_normal(random.integers(2, 7, 2), np.float32)
    edges = cv2.resize(field, _SIZE, interpolation=cv2.INTER_CUBIC) * random.uniform(2, 15)
    light = 1.1 - random.uniform(0.3, 0.75) * np.clip(edges, 0, 1)
    return np.asarray(np.clip(tile * light[..., None], 0, 255), np.uint8)


def _blurred(tile: Image, random: Generator) -> Image:
    """A coarser GSD, a soft focus, or motion."""
    kind = random.random()
    if kind < 0.5:
        side = round(TILE_PX / (1.2 + 3.8 * random.random() ** 3))
        return resized(resized(tile, side, side), *_SIZE)
    if kind < 0.75:
        return np.asarray(cv2.GaussianBlur(tile, (0, 0), random.uniform(0.5, 1.3)), np.uint8)
    streak = np.zeros((7, 7), np.float32)
    x, y = map(int, random.integers(-2, 3, 2))
    cv2.line(streak, (3 - x, 3 - y), (3 + x, 3 + y), (1,))
    return np.asarray(cv2.filter2D(tile, -1, streak / streak.sum()), np.uint8)
