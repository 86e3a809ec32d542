from collections import Counter
from pathlib import Path

import pytest

from edge.errors import UserError
from edge.settings.loading import load_yaml
from export.photos.folders import find_photos
from export.recipe import Recipe, Source
from tests.support.class_folders import write_photos

RECIPES = Path(__file__).parents[3] / "configs" / "recipes"


def found(root, folders, recipe, **source):
    for seed, folder in enumerate(folders):
        write_photos(root / folder, 1, seed)
    source = Source(name="own", folder=".", views=1, **source)
    return find_photos(root, source, load_yaml(RECIPES / f"{recipe}.yaml", Recipe))


def test_sar_cld_is_read_without_its_augmented_copies(tmp_path):
    names = ["Bacterial Blight", "Healthy Leaf", "Leaf Hopper Jassids", "Leaf Redding"]
    folders = [f"SAR/{kind} Dataset/{name}" for kind in ("Original", "Augmented") for name in names]
    assert [photo.labels for photo in found(tmp_path, folders, "own-cotton")] == [
        ("bacterial_blight",),
        ("healthy",),
        ("leaf_hopper_jassids",),
        ("leaf_reddening",),
    ]


def test_kaggle_spellings_and_splits(tmp_path):
    folders = [
        "data/Blight",
        "Train/Corn_(maize)___Common_rust_",
        "valid/Corn_(maize)___Cercospora_leaf_spot Gray_leaf_spot",
        "test/Healthy/plot 7",
        ".thumbnails/weeds",
    ]
    assert {(p.labels[0], p.split) for p in found(tmp_path, folders, "own-maize")} == {
        ("northern_leaf_blight", None),
        ("common_rust", "train"),
        ("gray_leaf_spot", "val"),
        ("healthy", "test"),
    }


@pytest.mark.parametrize("name", ["without_augmentation", "Non-Augmented", "unaugmented"])
def test_originals_are_not_taken_for_augmented_copies(tmp_path, name):
    folders = [f"{name}/healthy", "with_augmentation/healthy", "not_crop"]
    parents = {photo.path.parent for photo in found(tmp_path, folders, "own-maize")}
    assert parents == {tmp_path / name / "healthy", tmp_path / "not_crop"}


@pytest.mark.parametrize(
    ("recipe", "folders"),
    [
        ("own-maize", ["Corn leaf blight", "Corn Gray leaf spot", "Corn rust leaf"]),
        ("kaggle-cotton", ["cotton/bacterial_blight", "cotton/curl_virus", "fussarium_wilt"]),
    ],
)
def test_a_public_set_fills_its_recipe(tmp_path, recipe, folders):
    diseases = load_yaml(RECIPES / f"{recipe}.yaml", Recipe).diseases
    assert {photo.labels[0] for photo in found(tmp_path, folders, recipe)} == set(diseases)


def test_a_coarse_label_admits_the_diseases_it_may_be(tmp_path):
    [photo] = found(tmp_path, ["leaf_spot"], "maize")
    assert photo.labels == ("leaf_spot", "gray_leaf_spot", "common_rust")


def test_a_recipe_relabels_and_leaves_out_folders(tmp_path):
    labels = {"Bare Soil": ["not_crop"], "blurred": []}
    photos = found(tmp_path, ["bare-soil", "blurred", "healthy"], "own-maize", labels=labels)
    assert Counter(photo.labels[0] for photo in photos) == {"not_crop": 1, "healthy": 1}


def test_an_unknown_folder_is_named_not_dropped(tmp_path):
    with pytest.raises(UserError, match="tar_spot is not named for a class"):
        found(tmp_path, ["healthy", "tar_spot"], "own-maize")
