from pathlib import Path

import pytest

from edge.errors import UserError
from edge.settings.loading import load_yaml
from export.recipe import Recipe

MAIZE = Path(__file__).parents[2] / "configs" / "recipes" / "maize.yaml"
FUSION = "{network: fusion, epochs: 1, learning_rate: 0.1}"


def test_a_base_gives_what_a_recipe_leaves_out():
    own, base = load_yaml(MAIZE.with_name("convlstm.yaml"), Recipe), load_yaml(MAIZE, Recipe)
    assert (own.enhancement, own.sources) == (("wiener",), base.sources)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("base: recipe.yaml", "unknown key 'base'"),
        ("base: absent.yaml", "Cannot read .*absent.yaml"),
        (f"base: {MAIZE}\nsensors: weather.csv", "hybrid reads no sensors"),
        (f"base: {MAIZE}\nscreener: {FUSION}", "can only be the classifier"),
        (f"base: {MAIZE}\nensemble: {{method: voting, partners: [{FUSION}]}}", "on its own"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused(text, message, tmp_path):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_yaml(tmp_path / "recipe.yaml", Recipe)


@pytest.mark.parametrize("name", ["own-cotton.yaml", "kaggle-cotton.yaml"])
def test_only_diseases_that_leave_lesions_get_a_severity(name):
    diseases = load_yaml(MAIZE.with_name(name), Recipe).diseases
    with_lesions = {name for name, disease in diseases.items() if disease.has_lesions}
    assert with_lesions == {"bacterial_blight", "leaf_reddening"} & set(diseases)
