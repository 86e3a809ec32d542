"""Frames of any size at 0.4 mm a pixel, laid from real labelled leaves."""

from pathlib import Path

import cv2
import numpy as np

from edge.sim.leaves import HEALTHY, LEAF_PIXEL_M, load_photos
from edge.vision.tiles import TILE_PX

GSD_MM = 1000 * LEAF_PIXEL_M
SIZES = {"1080p": (1920, 1080), "12 MP": (4000, 3000), "24 MP": (6000, 4000)}
DISEASED_SHARES = {"clean": 0.0, "light": 0.03, "heavy": 0.5}
_TILES_A_LEAF = 2
"""A leaf laid on top shows well in about this many tiles."""


class Frames:
    def __init__(self, photos: Path) -> None:
        self._leaves = load_photos(photos)

    def disease(self, seed: int) -> str:
        return self._leaves.diseases[seed % len(self._leaves.diseases)]

    def jpeg(self, size: str, load: str, seed: int) -> bytes:
        return self.with_truth(size, load, seed)[0]

    def with_truth(self, size: str, load: str, seed: int) -> tuple[bytes, np.ndarray]:
        """Also marks the pixels of diseased leaves."""
        width, height = SIZES[size]
        random = np.random.default_rng(seed)
        leaves = self._leaves.by_label
        side = leaves[HEALTHY][0].shape[0]
        step = round(self._leaves.spacing_m / LEAF_PIXEL_M)
        lattice = np.mgrid[0 : width + side : step, 0 : height + side : step].reshape(2, -1).T
        places = random.permutation(lattice + random.integers(step // 3, size=lattice.shape))
        count = np.ceil(DISEASED_SHARES[load] * width * height / TILE_PX**2 / _TILES_A_LEAF)
        diseased = side + random.integers((width - side, height - side), size=(int(count), 2))
        canvas = np.full((height + 3 * side, width + 3 * side, 3), (26, 42, 26), np.uint8)
        truth = np.zeros(canvas.shape[:2], bool)
        for label, corners in [(HEALTHY, places), (self.disease(seed), diseased)]:
            for x, y in corners:
                turn = cv2.getRotationMatrix2D((side / 2, side / 2), random.uniform(0, 360), 1)
                leaf = leaves[label][random.integers(len(leaves[label]))]
                leaf = cv2.warpAffine(leaf, turn, (side, side))
                under = canvas[y : y + side, x : x + side]
                np.copyto(under, leaf[..., :3], where=leaf[..., 3:] > 250)
                truth[y : y + side, x : x + side] |= (leaf[..., 3] > 250) & (label != HEALTHY)
        window = np.s_[side : side + height, side : side + width]
        jpeg = cv2.imencode(".jpg", canvas[window][..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
        return jpeg.tobytes(), truth[window]
