"""Every network goes from its recipe to the station and to TensorRT, with blank weights."""

from pathlib import Path

import numpy as np
import pytest
import tensorrt_rtx
import timm
import torch

from edge.settings.loading import load_yaml
from edge.settings.station import Settings
from edge.vision.backends.builder import build_engine
from edge.vision.diagnoser import Diagnoser
from edge.vision.sensors import Sensors
from export.bundle import build_bundle
from export.networks import NETWORKS
from export.networks.network import Network
from export.photos.photo import read_photo
from export.recipe import Recipe
from tests.support.class_folders import write_photos
from tests.support.jetpack import check_fits_jetpack_6
from tests.support.pretend_gpu import ENGINE_MAGIC

RECIPES = Path(__file__).parents[3] / "configs" / "recipes"
BRIEF = {"epochs": 1, "learning_rate": 0.002, "batch_size": 4}
TINY = {
    "screener": {"network": "mobilenet", **BRIEF},
    "diseases": {"common_rust": {"coarsest_gsd_mm": 0.5}},
    "sources": [{"name": "own", "folder": ".", "views": 4, "canopy_share": 0}],
}
# The four members are in the stacked graph, so they need no runs of their own.
SERVED = ["convnext", "convlstm", "stacking"]


@pytest.fixture(autouse=True)
def blank_weights(monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **k: create(name, **k))
    monkeypatch.setattr(Network, "ships_whole", True)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks") / "photos"
    write_photos(folder / "healthy", 5, 0)
    write_photos(folder / "common_rust", 5, 1)
    return folder


def recipe(name):
    return load_yaml(RECIPES / f"{name}.yaml", Recipe)


def shortened(name):
    values = recipe(name).model_dump() | TINY
    for plan in [values["classifier"], *(values["ensemble"] or {}).get("partners", ())]:
        plan.update(BRIEF)
    return values


def served(values, data, out):
    """Opening a bundle proves that each graph gives the answers that it gave in PyTorch."""
    build_bundle(Recipe(**values), data, out, data.parent / "work")
    return Diagnoser.load("maize", Settings(cache_dir=out, vision={"bundles": {"maize": out}}))


def check_builds(path):
    check_fits_jetpack_6(path)
    assert build_engine(tensorrt_rtx, path, b"")[0].startswith(ENGINE_MAGIC)


def test_every_network_has_a_recipe_and_a_run_here():
    tested = {plan.network for name in [*SERVED, "fusion"] for plan in recipe(name).members}
    assert tested == set(NETWORKS) - {"hybrid", "mobilenet"}
    assert all(recipe(name).classifier.network == name for name in tested)
    assert recipe("voting").members == recipe("stacking").members


@pytest.mark.parametrize("name", SERVED)
def test_a_network_trains_is_served_and_builds(name, data, tmp_path):
    diagnoser = served(shortened(name), data, tmp_path)
    assert diagnoser.model.startswith(f"maize-{name}-")
    assert diagnoser.classify(read_photo(min(data.rglob("*.jpg")))).label
    check_builds(tmp_path / "classifier.onnx")
    if "wiener" in diagnoser.manifest.enhancement:
        check_builds(tmp_path / "enhancement.onnx")


def test_a_vote_is_served_and_builds(data, tmp_path):
    small = {"network": "vgg", **BRIEF}
    ensemble = {"method": "voting", "partners": [{**small, "dropout": 0}]}
    values = shortened("voting") | {"classifier": small, "ensemble": ensemble}
    assert served(values, data, tmp_path).manifest.network == "voting"
    check_builds(tmp_path / "classifier.onnx")


def test_fusion_learns_from_the_weather_and_ignores_readings_that_it_never_had(
    data, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        NETWORKS["fusion"], "frozen", lambda _, p: p.float().flatten(1)[:, :512] * 0
    )
    rows = [
        f"{p.relative_to(data)},{95 if 'rust' in p.parent.name else 40}" for p in data.glob("*/*")
    ]
    (data / "weather.csv").write_text("\n".join(["file,humidity_pct", *rows]))
    values = shortened("fusion") | {"sensors": "weather.csv", "enhancement": []}
    values["classifier"].update(epochs=30)
    values["sources"] = [{**TINY["sources"][0], "views": 12}]
    diagnoser = served(values, data, tmp_path)
    leaf = np.zeros((50, 50, 3), np.uint8)
    humid = diagnoser.classify(leaf, Sensors(humidity_pct=95))
    assert humid.label == "common_rust"
    assert diagnoser.classify(leaf, Sensors(humidity_pct=40)).label == "healthy"
    assert diagnoser.classify(leaf, Sensors(humidity_pct=95, rain_mm=80)) == humid


def test_fusion_without_sensors_is_served_and_builds(data, tmp_path):
    diagnoser = served(shortened("fusion"), data, tmp_path)
    assert diagnoser.manifest.graphs["classifier"].reads_sensors
    check_builds(tmp_path / "classifier.onnx")


def test_excitation_starts_by_changing_nothing():
    gate = NETWORKS["seresnet"](3, 0).late[0][0].se
    grid = torch.randn(2, 2048, 7, 7)
    assert torch.equal(gate(grid), grid)
