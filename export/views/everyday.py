"""People and things, from scikit-image's public-domain samples. Crop photo sets have none."""

import cv2
import numpy as np
import skimage.data

from edge.vision.images import Image

_PEOPLE = ("astronaut", "camera")
_THINGS = ("brick", "chelsea", "clock", "coffee", "coins", "gravel", "page", "rocket", "text")


def everyday_pictures() -> list[Image]:
    pictures = [getattr(skimage.data, name)() for name in (*_PEOPLE * 3, *_THINGS)]
    in_colour = [
        np.asarray(cv2.cvtColor(each, cv2.COLOR_GRAY2RGB) if each.ndim == 2 else each, np.uint8)
        for each in pictures
    ]
    # Swapping red and green turns skin, fur and wood the colour of leaves.
    return [*in_colour, *in_colour, *(each[..., [1, 0, 2]] for each in in_colour)]
