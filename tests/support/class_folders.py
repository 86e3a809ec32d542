"""Small folders of made-up photos."""

import cv2
import numpy as np


def write_photos(folder, count, seed, tint=(0, 0, 0)):
    """Smooth random pictures, no two alike."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    paths = [folder / f"{seed}-{number}.jpg" for number in range(count)]
    for path in paths:
        grains = (random.integers(0, 90, (12, 12, 3)) + tint[::-1]).astype(np.uint8)
        cv2.imwrite(str(path), cv2.resize(grains, (96, 96), interpolation=cv2.INTER_CUBIC))
    return paths
