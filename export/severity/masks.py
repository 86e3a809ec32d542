"""Says what each pixel of a photo may be: from its mask, or else from its colour.

A mask here holds one bit for each class that would be right, so a doubtful pixel teaches only
what is sure of it.
"""

from pathlib import Path

import cv2
import numpy as np

from edge.errors import UserError
from edge.vision.images import Image
from edge.vision.severity import BACKGROUND, LEAF, LESION
from export.photos.photo import read_photo
from export.views.cutouts import leaf_on_plain

IS_BACKGROUND, IS_LEAF, IS_LESION = 1 << BACKGROUND, 1 << LEAF, 1 << LESION
NO_LESION = IS_BACKGROUND | IS_LEAF
ANYTHING = NO_LESION | IS_LESION

# On CIELAB's green-to-red axis, as OpenCV stores it: 128 is grey.
_GREEN_BELOW, _BROWN_FROM = 120, 129
_MIDDLE_RADIUS = 0.27


def mask_path(photo: Path) -> Path:
    return photo.with_name(f"{photo.stem}_mask.png")


def drawn_mask(photo: Path) -> Image:
    """The file holds 0 for background, 128 leaf, 255 lesion. Leaf may be left as 0."""
    path = mask_path(photo)
    colours = read_photo(path)
    levels = colours[..., 0]
    if np.ptp(colours, axis=2).any() or 0 < levels.max() < 64:
        raise UserError(
            f"{path} holds colours or class numbers. Save it in grey: 0 for background, 128 leaf "
            "and 255 lesion."
        )
    if levels.shape != read_photo(photo).shape[:2]:
        raise UserError(f"{path} is not the size of its photo. Save it at that size.")
    classes = np.digitize(levels, [64, 192])
    # Shrinking leaves a grey rim around each lesion, which is no sign that the leaf was marked.
    marks_leaf = cv2.erode((classes == LEAF).astype(np.uint8), np.ones((3, 3), np.uint8)).any()
    bits = [IS_BACKGROUND, IS_LEAF, IS_LESION] if marks_leaf else [NO_LESION, NO_LESION, IS_LESION]
    return np.array(bits, np.uint8)[classes]


def healthy_mask(rgb: Image) -> Image:
    """Nothing is a lesion. Green is leaf, brown is ground, and glare or a midrib may be either."""
    redness = _redness(rgb)
    choices = [redness < _GREEN_BELOW, redness > _BROWN_FROM]
    return np.select(choices, [IS_LEAF, IS_BACKGROUND], NO_LESION).astype(np.uint8)


def ground_mask(rgb: Image) -> Image:
    """Grass and weeds may pass for leaf."""
    return np.where(_redness(rgb) < _GREEN_BELOW, NO_LESION, IS_BACKGROUND).astype(np.uint8)


def diseased_mask(rgb: Image, plain_background: bool) -> Image:
    """Brown is lesion where there is surely leaf: inside its outline, or in the photo's middle."""
    redness = _redness(rgb)
    green = redness < _GREEN_BELOW
    if plain_background:
        outline = leaf_on_plain(rgb)
        on_leaf = outline > 0
        # The outline can miss a grey lesion at the leaf's edge.
        near = cv2.dilate(outline, np.ones((13, 13), np.uint8)) > 0
        elsewhere = np.where(near & (rgb.max(axis=2) > 24), ANYTHING, IS_BACKGROUND)
    else:
        height, width = green.shape
        y, x = np.ogrid[:height, :width]
        on_leaf = np.hypot(x / width - 0.5, y / height - 0.5) < _MIDDLE_RADIUS
        elsewhere = np.where(green, IS_LEAF, ANYTHING)
    # A dull leaf, or one under warm light, is nearly grey all over; its lesions are redder still.
    greenest = np.percentile(redness[on_leaf], 15)
    brown = redness >= np.clip(greenest + 11, _BROWN_FROM - 3, _BROWN_FROM + 5)
    sound = redness <= np.clip(greenest + 4, _GREEN_BELOW - 3, _GREEN_BELOW + 5)
    leaf = np.select([brown, sound], [IS_LESION, IS_LEAF], IS_LEAF | IS_LESION)
    return np.where(on_leaf, leaf, elsewhere).astype(np.uint8)


def _redness(rgb: Image) -> Image:
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)[..., 1], np.uint8)
