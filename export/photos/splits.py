"""Keeps copies of one picture on one side of the split, so that val figures mean something."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.fft import dctn
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from edge.errors import UserError
from export.photos.photo import Photo, Split, read_photo

VAL_SHARE = 0.15
_FREQUENCIES = 12
_BITS = _FREQUENCIES**2
_MOST_BITS_APART = 14
_PHOTOS_AT_ONCE = 256


def split_photos(photos: Sequence[Photo], seed: int) -> list[Photo]:
    """Refuses a given split that leaks, and splits the sources that came without val photos."""
    groups = near_duplicate_groups(photos)
    _refuse_leaks(groups)
    has_val = {photo.source for photo in photos if photo.split == "val"}
    by_class = defaultdict(list)
    done = []
    for group in groups:
        held_out: list[Split] = [photo.split for photo in group if photo.split in ("val", "test")]
        if held_out or group[0].source in has_val:
            done += [replace(photo, split=held_out[0] if held_out else "train") for photo in group]
        else:
            by_class[group[0].source, group[0].labels].append(group)
    random = np.random.default_rng(seed)
    for members in by_class.values():
        for place, index in enumerate(random.permutation(len(members))):
            split: Split = "val" if place < round(VAL_SHARE * len(members)) else "train"
            done += [replace(photo, split=split) for photo in members[index]]
    return sorted(done, key=lambda photo: photo.path)


def _refuse_leaks(groups: list[list[Photo]]) -> None:
    leaks = []
    for group in groups:
        seen = [photo for photo in group if photo.split == "train"]
        held_out = [photo for photo in group if photo.split in ("val", "test")]
        leaks += [f"  {photo.path} repeats {seen[0].path}" for photo in held_out if seen]
    if leaks:
        raise UserError(
            f"The split leaks: {len(leaks)} held-out photos are near-duplicates of training "
            "photos. Remove them, or merge the train, val and test folders to have them split "
            "afresh.\n" + "\n".join(leaks[:10])
        )


def near_duplicate_groups(photos: Sequence[Photo]) -> list[list[Photo]]:
    hashes = np.stack([_hashes(photo) for photo in photos])
    pairs = []
    for start in range(0, len(photos), _PHOTOS_AT_ONCE):
        batch = hashes[start : start + _PHOTOS_AT_ONCE]
        agreement = (batch.reshape(-1, _BITS) @ hashes[:, 0].T).reshape(len(batch), 8, -1).max(1)
        pairs.append(np.argwhere(agreement >= _BITS - 2 * _MOST_BITS_APART) + np.array([start, 0]))
    first, second = np.concatenate(pairs).T
    links = coo_array((np.ones(len(first)), (first, second)), shape=(len(photos),) * 2)
    groups = defaultdict(list)
    for photo, group in zip(photos, connected_components(links, directed=False)[1], strict=True):
        groups[group].append(photo)
    return list(groups.values())


def _hashes(photo: Photo) -> NDArray[np.float32]:
    """A perceptual hash, as signs, for each of the eight flips and quarter turns."""
    grey = cv2.cvtColor(read_photo(photo.path), cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
    poses = np.stack([np.rot90(side, turns) for side in (small, small.T) for turns in range(4)])
    spectra = dctn(poses, axes=(1, 2))[:, :_FREQUENCIES, :_FREQUENCIES]
    return np.asarray(np.sign(spectra).reshape(8, _BITS), np.float32)
