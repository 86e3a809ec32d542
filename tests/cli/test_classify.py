import json

import cv2
import pytest

from tests.support.commands import cropscout, json_lines
from tests.support.painted import painted_frame


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    config = tmp_path_factory.mktemp("classify") / "station.yaml"
    config.write_text("cache_dir: cache")
    return ["--crop", "maize", "--json", "--config", config]


def test_an_unreadable_photo_is_named_and_the_rest_are_classified(tmp_path, options):
    leaf = painted_frame("maize", "common_rust")[224:480, 224:480, ::-1]
    cv2.imwrite(str(tmp_path / "rust é.JPG"), leaf)
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "rust é.JPG").read_bytes()[:2000])
    cv2.imwrite(str(tmp_path / "grey.png"), leaf[..., 1])
    cv2.imwrite(str(tmp_path / "one pixel.png"), leaf[:1, :1])
    result = cropscout("classify", tmp_path, *options)
    grey, pixel, rust = map(json.loads, result.stdout.splitlines())
    for line in (grey, pixel):
        assert (line["label"], line["confidence"], line["severity"]) == ("uncertain", None, None)
    assert rust == {
        "file": str(tmp_path / "rust é.JPG"),
        "label": "common_rust",
        "confidence": pytest.approx(0.9, abs=0.1),
        "severity": pytest.approx(0.2, abs=0.15),
    }
    assert result.returncode == 2
    assert "cut.jpg: damaged or cut short" in result.stderr


def test_a_missing_photo_is_a_plain_message(tmp_path, options):
    result = cropscout("classify", tmp_path / "leaf.jpg", *options)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.endswith("leaf.jpg does not exist. Check the path.\n")


def test_real_photos_are_named(shared_data, options):
    images = shared_data / "images"
    folders = [*(images / "maize_plantvillage/val").iterdir()]
    folders.append(images / "aerial_negatives_tiles/val/not_crop")
    photos = [photo for folder in folders for photo in sorted(folder.glob("*.jpg"))[:2]]
    lines = json_lines(cropscout("classify", *photos, *options))
    right = [line["label"] == path.parent.name for line, path in zip(lines, photos, strict=True)]
    assert sum(right) >= 9
