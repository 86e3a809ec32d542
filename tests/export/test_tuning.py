import json

import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

from export.cli.main import app
from export.recipe import Training
from export.tuning import plan_at
from export.zebra import SEARCHES
from tests.support.class_folders import write_photos


def tried(search, trials, seed):
    points = []

    def bowl(point):
        points.append(point.copy())
        return np.square(point - [0.3, 0.6, 0.4, 0.2]).sum()

    SEARCHES[search](bowl, 4, trials, np.random.default_rng(seed))
    return np.array(points), min(map(bowl, list(points)))


@pytest.mark.parametrize("trials", [1, 2, 5, 23])
@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_keeps_to_its_budget_and_bounds(search, trials):
    points = tried(search, trials, 0)[0]
    assert points.shape == (trials, 4)
    assert ((points >= 0) & (points <= 1)).all()


def test_with_a_long_budget_zebras_beat_chance_in_a_bowl():
    zebra, chance = (np.median([tried(name, 200, n)[1] for n in range(15)]) for name in SEARCHES)
    assert zebra < chance / 2


def test_the_search_space_surrounds_the_recipe():
    middle = Training(network="vgg", epochs=4, learning_rate=0.002)
    least, most = (plan_at(np.full(4, edge), middle) for edge in (0.0, 1.0))
    assert least == Training(network="vgg", epochs=1, learning_rate=2e-4, batch_size=8, dropout=0)
    assert most == Training(
        network="vgg", epochs=8, learning_rate=0.02, batch_size=128, dropout=0.6
    )


def test_the_command_gives_each_trial_then_each_searchs_best(tmp_path):
    write_photos(tmp_path / "photos" / "healthy", 5, 0, (20, 140, 20))
    write_photos(tmp_path / "photos" / "common_rust", 5, 1, (160, 50, 0))
    plan = {"network": "mobilenet", "epochs": 1, "learning_rate": 0.002}
    recipe = {
        "crop": "maize",
        "classifier": plan,
        "screener": plan,
        "diseases": {"common_rust": {"coarsest_gsd_mm": 0.5}},
        "sources": [{"name": "own", "folder": "photos", "views": 8}],
    }
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    arguments = ["tune", tmp_path / "recipe.yaml", "--data", tmp_path, "--work", tmp_path / "work"]
    result = CliRunner().invoke(app, [*map(str, arguments), "--trials", "4", "--json"])
    *trials, zebra, chance = map(json.loads, result.stdout.splitlines())
    assert [trial["search"] for trial in trials] == ["zebra"] * 4 + ["random"] * 4
    for best, own in [(zebra, trials[:4]), (chance, trials[4:])]:
        assert best["best"]
        assert best["val_loss"] == min(trial["val_loss"] for trial in own)
