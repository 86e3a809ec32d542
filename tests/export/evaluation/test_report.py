import json

import cv2
import pytest
import yaml
from typer.testing import CliRunner

from edge.errors import UserError
from export.cli.main import app
from tests.support.painted import painted_frame

PLAN = {"network": "mobilenet", "epochs": 1, "learning_rate": 0.001}
RECIPE = {
    "crop": "maize",
    "classifier": PLAN,
    "screener": PLAN,
    "diseases": {name: {"coarsest_gsd_mm": 0.5} for name in ("common_rust", "tar_spot")},
    "sources": [{"name": "own", "folder": "photos", "views": 1}],
}


def evaluate(folder, leaves):
    for number, (path, disease) in enumerate(leaves.items()):
        (folder / "photos" / path).parent.mkdir(parents=True, exist_ok=True)
        leaf = painted_frame("maize", disease)[224:480, 200 * number :][:, :256, ::-1]
        cv2.imwrite(str(folder / "photos" / path), leaf)
    (folder / "recipe.yaml").write_text(yaml.safe_dump(RECIPE))
    options = ["--data", folder, "--out", folder / "report.html", "--split", "all", "--json"]
    command = ["evaluate", folder / "recipe.yaml", *options, "--sweep-photos", 1]
    return CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)


def test_the_report_shows_a_misfiled_photo_under_its_own_name(tmp_path):
    leaves = {"healthy/a.jpg": None, "healthy/b.jpg": None, "common_rust/c.jpg": "common_rust"}
    result = evaluate(tmp_path, leaves | {"healthy/<script>.jpg": "common_rust"})
    summary = json.loads(result.stdout)
    assert (summary["photos"], summary["accuracy"]) == (4, 0.75)
    page = (tmp_path / "report.html").read_text()
    assert "own: &lt;script&gt;.jpg" in page
    assert "<script>" not in page
    assert (page.count("data:image/png"), page.count("data:image/jpeg")) == (4, 1)
    assert "Right against GSD" in page


def test_a_class_that_the_bundle_lacks_is_named(tmp_path):
    with pytest.raises(UserError, match="does not know tar_spot"):
        evaluate(tmp_path, {"tar_spot/a.jpg": None})
