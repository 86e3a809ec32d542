import shutil

import cv2
import numpy as np
import pytest
import torch

from edge.errors import UserError
from edge.vision.bundle import SHIPPED, read_manifest
from edge.vision.severity import LEAF, LESION
from export.networks.unet_plus_plus import UNetPlusPlus
from export.severity.masks import IS_BACKGROUND, IS_LEAF, IS_LESION, NO_LESION, drawn_mask
from export.severity.recipe import MaskSource, SeverityRecipe
from export.severity.scenes import Scenes
from export.severity.scoring import score_masks
from export.severity.training import add_segmenter, photos_matching

RECIPE = {
    "segmenter": {"epochs": 1, "learning_rate": 0.004, "batch_size": 4},
    "sources": [
        {"kind": kind, "photos": "train", "views": 3} for kind in ("masked", "diseased", "ground")
    ],
    "val": ["val"],
}


def write_leaf(path, lesion_px=30, leaf_level=128):
    """A green leaf on white, with a brown square."""
    path.parent.mkdir(exist_ok=True)
    classes = np.zeros((150, 200), np.uint8)
    classes[20:130, 20:180] = LEAF
    classes[60 : 60 + lesion_px, 80 : 80 + lesion_px] = LESION
    cv2.imwrite(str(path), np.uint8([(240, 240, 240), (40, 140, 50), (30, 60, 170)])[classes])
    cv2.imwrite(
        str(path.with_name(f"{path.stem}_mask.png")), np.uint8([0, leaf_level, 255])[classes]
    )
    return path


@pytest.fixture
def data(tmp_path):
    write_leaf(tmp_path / "train" / "a.png")
    write_leaf(tmp_path / "val" / "b.png", 40)
    return tmp_path


def test_training_replaces_only_the_bundles_segmenter(data):
    bundle = shutil.copytree(SHIPPED / "maize", data / "bundle")
    before = read_manifest(bundle).graphs
    scores = add_segmenter(SeverityRecipe(**RECIPE), data, [bundle], data / "work")
    after = read_manifest(bundle).graphs
    assert [role for role in after if after[role] != before[role]] == ["segmenter"]
    assert len(scores["val"].severity_errors) == 1


@pytest.mark.parametrize(("val", "message"), [("train", "in both"), ("absent", "holds no photos")])
def test_a_leaking_or_empty_val_set_is_refused(data, val, message):
    bundle = shutil.copytree(SHIPPED / "maize", data / "bundle")
    with pytest.raises(UserError, match=message):
        add_segmenter(SeverityRecipe(**RECIPE | {"val": [val]}), data, [bundle], data / "work")


def test_a_mask_that_marks_no_leaf_does_not_call_the_leaf_background(tmp_path):
    assert set(drawn_mask(write_leaf(tmp_path / "a.png", leaf_level=0)).flat) == {
        NO_LESION,
        IS_LESION,
    }


@pytest.mark.parametrize("palette", [[0, 1, 2], [(0, 0, 0), (0, 0, 0), (0, 0, 128)]])
def test_a_mask_in_another_coding_is_not_read_as_free_of_lesions(data, palette):
    cv2.imwrite(str(data / "val/b_mask.png"), np.uint8(palette)[np.indices((150, 200))[0] // 50])
    with pytest.raises(UserError, match="colours or class numbers"):
        drawn_mask(data / "val/b.png")


def test_a_pattern_may_be_the_data_folder_or_a_full_path(data):
    assert photos_matching(data / "val", ".") == [data / "val/b.png"]
    assert photos_matching(data, str(data / "v*")) == [data / "val/b.png"]


def test_composed_lesions_lie_where_their_mask_says(data, monkeypatch):
    monkeypatch.setattr("export.severity.scenes.photographed", lambda tile, _: tile)
    donor, healthy = (MaskSource(kind=kind, photos="", views=1) for kind in ("masked", "healthy"))
    scenes = Scenes({donor: [data / "train/a.png"], healthy: [write_leaf(data / "c.png", 0)]})
    views = [scenes.view(healthy, np.random.default_rng(seed)) for seed in range(20)]
    tiles, masks = (np.stack(each) for each in zip(*views, strict=True))
    is_brown = tiles[..., 0] > tiles[..., 1]
    assert is_brown[masks == IS_LESION].mean() > 0.95
    assert is_brown[masks == IS_LEAF].mean() < 0.01


def test_a_doubtful_pixel_accepts_either_class():
    targets = torch.full((1, 2, 2), NO_LESION, dtype=torch.uint8)
    background, leaf, lesion = (
        UNetPlusPlus.loss(None, 20 * row.expand(1, 2, 2, 3), targets) for row in torch.eye(3)
    )
    assert max(background, leaf) < 1e-3 < 5 < lesion


def test_scores_of_a_known_mask():
    drawn = np.repeat(np.uint8([[IS_LESION, IS_LEAF, IS_LEAF, IS_LEAF, IS_BACKGROUND]]), 5, 0)
    score = score_masks([(np.repeat([[LESION, LESION, LEAF, LEAF, 0]], 5, 0), drawn)])
    assert (score.lesion_iou, score.severity_errors) == (0.5, (25.0,))
