import hashlib
import json
import shutil

import huggingface_hub
import pytest

from edge.errors import UserError
from edge.settings.station import Settings
from edge.vision.backbone import download_weights, joined_graph
from edge.vision.bundle import SHIPPED, open_bundle, read_manifest

CLASSIFIER = read_manifest(SHIPPED / "maize").graphs["classifier"]


def join(cache_dir, backbone_dir=None):
    return joined_graph(SHIPPED / "maize" / "classifier.onnx", CLASSIFIER, backbone_dir, cache_dir)


@pytest.fixture
def weights():
    return download_weights(CLASSIFIER.backbone.repository)


@pytest.fixture
def no_hub(weights, monkeypatch):
    def refuse(*_):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)


@pytest.fixture
def copy(tmp_path):
    folder = shutil.copytree(SHIPPED / "maize", tmp_path / "bundle")
    return folder, Settings(cache_dir=tmp_path, vision={"bundles": {"maize": folder}})


def test_a_folder_replaces_the_hub_and_is_needed_only_once(weights, no_hub, tmp_path):
    with pytest.raises(UserError, match=r"Cannot download timm/swin.*vision\.backbone_dir"):
        join(tmp_path)
    (tmp_path / "model.safetensors").symlink_to(weights)
    joined = join(tmp_path, tmp_path)
    assert join(tmp_path) == joined
    assert list(joined.parent.iterdir()) == [joined]


def test_a_torn_cache_is_made_again(tmp_path):
    joined = join(tmp_path)
    size = joined.stat().st_size
    joined.write_bytes(b"torn")
    assert join(tmp_path).stat().st_size == size


def test_other_weights_are_refused(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"another model")
    with pytest.raises(UserError, match=CLASSIFIER.backbone.sha256):
        join(tmp_path, tmp_path)


@pytest.mark.parametrize("name", ["manifest.json", "enhancement.onnx"])
def test_a_damaged_or_missing_file_is_named(copy, name):
    folder, settings = copy
    (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    with pytest.raises(UserError, match=f"{name} is (damaged|not valid)"):
        open_bundle("maize", settings)
    (folder / name).unlink()
    with pytest.raises(UserError, match=f"Cannot read .*{name}"):
        open_bundle("maize", settings)


def test_a_graph_that_gives_other_answers_is_not_served(copy):
    folder, settings = copy
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["graphs"]["enhancement"]["reference"][0] += 1
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match="gives wrong answers"):
        open_bundle("maize", settings)


def test_another_crops_bundle_is_refused():
    with pytest.raises(UserError, match="is a cotton bundle"):
        open_bundle("maize", Settings(vision={"bundles": {"maize": SHIPPED / "cotton"}}))


@pytest.mark.parametrize("crop", ["maize", "cotton"])
def test_a_shipped_bundle_is_small_and_whole(crop):
    assert sum(path.stat().st_size for path in (SHIPPED / crop).iterdir()) < 8_000_000
    for role, file in read_manifest(SHIPPED / crop).graphs.items():
        content = (SHIPPED / crop / f"{role}.onnx").read_bytes()
        assert hashlib.sha256(content).hexdigest() == file.sha256
