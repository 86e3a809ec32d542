from collections import Counter

import cv2
import numpy as np
import pytest

from edge.errors import UserError
from export.photos.photo import Photo
from export.photos.splits import split_photos
from tests.support.class_folders import write_photos

EDITS = {
    "copied": lambda bgr: bgr,
    "turned": np.rot90,
    "mirrored": np.fliplr,
    "enlarged": lambda bgr: cv2.resize(bgr, (300, 200)),
    "brightened": lambda bgr: bgr + 60,
}


def edited(path, edit):
    copy = path.with_name(f"{edit}-{path.name}")
    cv2.imwrite(str(copy), EDITS[edit](cv2.imread(str(path))))
    return copy


def photos(paths, split):
    return [Photo(path, "own", ("healthy",), split) for path in paths]


@pytest.mark.parametrize("edit", EDITS)
def test_a_split_that_leaks_is_refused(tmp_path, edit):
    paths = write_photos(tmp_path, 10, 0)
    train, val = photos(paths[:7], "train"), photos(paths[7:], "val")
    assert split_photos(train + val, 0) == train + val
    with pytest.raises(UserError, match=f"(?s)leaks: 1 held-out.*{edit}-0-3.jpg repeats .*0-3.jpg"):
        split_photos(train + val + photos([edited(paths[3], edit)], "val"), 0)


def test_an_unsplit_folder_is_split_with_copies_kept_together(tmp_path):
    paths = write_photos(tmp_path, 40, 0)
    unsplit = photos(paths + [edited(path, "turned") for path in paths], None)
    splits = {photo.path.name: photo.split for photo in split_photos(unsplit, 0)}
    assert Counter(splits.values()) == {"train": 68, "val": 12}
    assert all(splits[path.name] == splits[f"turned-{path.name}"] for path in paths)
    assert split_photos(unsplit, 0) == split_photos(unsplit, 0) != split_photos(unsplit, 1)


def test_a_damaged_photo_is_named(tmp_path):
    paths = write_photos(tmp_path, 2, 0)
    paths[1].write_bytes(paths[1].read_bytes()[:900])
    with pytest.raises(UserError, match=r"0-1\.jpg: damaged"):
        split_photos(photos(paths, None), 0)
