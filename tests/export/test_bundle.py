"""Trains a tiny bundle for real, and serves it."""

import shutil

import numpy as np
import pytest
import torch
import yaml

from edge.errors import UserError
from edge.settings.loading import load_yaml
from edge.settings.station import Settings
from edge.vision.diagnoser import Diagnoser
from export.bundle import build_bundle
from export.calibration import experimental_diseases, fit_temperature
from export.networks import network
from export.photos.photo import Photo, read_photo
from export.recipe import Recipe
from tests.support.class_folders import write_photos

TINTS = {"healthy": (20, 140, 20), "common_rust": (160, 50, 0)}
SMALL = {"network": "mobilenet", "epochs": 3, "learning_rate": 0.002, "batch_size": 8}
RECIPE = {
    "crop": "maize",
    "classifier": SMALL,
    "screener": {**SMALL, "epochs": 1},
    "diseases": {"common_rust": {"coarsest_gsd_mm": 0.5}},
    "sources": [{"name": "own", "folder": ".", "views": 32, "canopy_share": 0}],
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for seed, (label, tint) in enumerate(TINTS.items()):
        write_photos(folder / label, 7, seed, tint)
    return folder


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    return folder / "out", build_bundle(Recipe(**RECIPE), data, folder / "out", folder / "work")


def test_the_station_serves_what_was_trained(trained, tmp_path):
    settings = Settings(cache_dir=tmp_path, vision={"bundles": {"maize": trained[0]}})
    diagnoser = Diagnoser.load("maize", settings)
    for label, tint in TINTS.items():
        [unseen] = write_photos(tmp_path / label, 1, 99, tint)
        assert diagnoser.classify(read_photo(unseen)).label == label
    assert diagnoser.manifest.experimental == ("common_rust",)
    assert diagnoser.resolves(0.4) == ()


def test_an_interrupted_run_resumes_to_the_same_weights(trained, data, tmp_path, monkeypatch):
    loss, steps = network.partial_label_loss, []

    def stop_in_the_second_epoch(logits, targets):
        steps.append(len(logits))
        if len(steps) == 6:
            raise KeyboardInterrupt
        return loss(logits, targets)

    monkeypatch.setattr(network, "partial_label_loss", stop_in_the_second_epoch)
    arguments = Recipe(**RECIPE), data, tmp_path / "out", tmp_path / "work"
    with pytest.raises(KeyboardInterrupt):
        build_bundle(*arguments)
    assert list((tmp_path / "out").iterdir()) == []
    assert build_bundle(*arguments) == trained[1]
    assert len(steps) == 6 + 2 * 4 + 4


def test_a_class_without_photos_is_refused(data, tmp_path):
    shutil.copytree(data / "healthy", tmp_path / "data" / "healthy")
    with pytest.raises(UserError, match="no training photos of common_rust"):
        build_bundle(Recipe(**RECIPE), tmp_path / "data", tmp_path / "out", tmp_path / "work")


def test_a_recipe_with_an_unknown_network_lists_the_known_ones(tmp_path):
    path = tmp_path / "recipe.yaml"
    path.write_text(yaml.safe_dump({**RECIPE, "classifier": {**SMALL, "network": "swim"}}))
    with pytest.raises(UserError, match=r"unknown network 'swim'\. Choose from hybrid"):
        load_yaml(path, Recipe)


def test_a_coarse_label_hardly_punishes_a_disease_that_it_may_be():
    targets = torch.tensor([[2, 1, 0]])
    own, member, wrong = (
        network.partial_label_loss(6 * row[None], targets) for row in torch.eye(3)
    )
    assert own < member < wrong / 5


def test_calibration_recovers_a_known_overconfidence(tmp_path):
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (3000, 3))
    truths = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    photos = [Photo(tmp_path, "own", ("abc"[truth],), "val") for truth in truths]
    assert fit_temperature(2.5 * logits, photos, "abc") == pytest.approx(2.5, rel=0.08)
    assert fit_temperature(np.eye(3)[truths[:3]], photos[:3], "abc") == 1


def test_copies_of_a_val_photo_do_not_make_a_disease_measured(tmp_path):
    val = [Photo(path, "own", ("common_rust",), "val") for path in write_photos(tmp_path, 20, 0)]
    assert experimental_diseases(Recipe(**RECIPE), val) == ()
    assert experimental_diseases(Recipe(**RECIPE), val[:5] * 4) == ("common_rust",)
