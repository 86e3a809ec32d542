from pathlib import Path

import numpy as np

from edge.settings.loading import load_yaml
from export.photos.folders import find_photos
from export.recipe import Recipe
from export.views.composer import Composer
from tests.support.class_folders import write_photos


def test_a_view_that_is_labelled_not_crop_shows_no_leaf(tmp_path, monkeypatch):
    monkeypatch.setattr("export.views.composer.photographed", lambda tile, _: tile)
    write_photos(tmp_path / "healthy", 1, 0, (0, 160, 0))
    write_photos(tmp_path / "not_crop", 1, 1, (160, 0, 0))
    recipe = load_yaml(Path(__file__).parents[3] / "configs/recipes/own-maize.yaml", Recipe)
    own = recipe.sources[0]
    composer = Composer(recipe, find_photos(tmp_path, own, recipe))
    views = [composer.view(own, np.random.default_rng(seed)) for seed in range(30)]
    tiles = np.stack([tile for tile, labels in views if labels == ("not_crop",)])
    assert (tiles[..., 0] > tiles[..., 1]).all()
