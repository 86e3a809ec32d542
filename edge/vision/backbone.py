"""Joins a bundle's own weights to the published backbone that it was trained on."""

import hashlib
import logging
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.errors import UserError
from edge.vision.manifest import Backbone, GraphFile

log = logging.getLogger(__name__)

WEIGHTS_NAME = "model.safetensors"


def joined_graph(path: Path, file: GraphFile, backbone_dir: Path | None, cache_dir: Path) -> Path:
    """The whole graph, made once and then found in the cache with no network."""
    assert file.backbone
    folder = cache_dir / "models" / file.sha256[:16]
    # Named by its own hash, so that a copy torn by a power cut is noticed and made again.
    for cached in folder.glob("*.onnx"):
        if sha256_of(cached) == cached.stem:
            return cached
    weights = _published_weights(file.backbone, backbone_dir)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as scratch:
            draft = Path(scratch) / "draft"
            _join(path, file.backbone, weights, draft)
            return draft.replace(folder / f"{sha256_of(draft)}.onnx")
    except OSError as error:
        raise UserError(
            f"Cannot write the model to {folder}: {error.strerror}. Free some space there, "
            "or set cache_dir to a folder that can be written."
        ) from error


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def download_weights(repository: str) -> Path:
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, WEIGHTS_NAME)
    if isinstance(cached, str):
        return Path(cached)
    log.warning("Downloading %s. This is needed only once.", repository)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, WEIGHTS_NAME))
    except Exception as error:  # The hub's errors change with its HTTP library.
        raise UserError(
            f"Cannot download {repository} from the Hugging Face hub ({type(error).__name__}). "
            f"Run this once with an internet connection, or put that model's {WEIGHTS_NAME} in "
            "a folder and name the folder as vision.backbone_dir."
        ) from error


def _published_weights(backbone: Backbone, folder: Path | None) -> Path:
    if folder is None:
        path = download_weights(backbone.repository)
    else:
        named = folder / backbone.repository / WEIGHTS_NAME
        path = named if named.is_file() else folder / WEIGHTS_NAME
    if not path.is_file() or sha256_of(path) != backbone.sha256:
        raise UserError(
            f"{path} is missing, damaged or another model. Replace it with {WEIGHTS_NAME} from "
            f"https://huggingface.co/{backbone.repository} (SHA-256 {backbone.sha256})."
        )
    return path


def _join(path: Path, backbone: Backbone, weights: Path, out: Path) -> None:
    import onnx
    from safetensors import safe_open

    model = onnx.load_model_from_string(path.read_bytes())
    inputs = [each for each in model.graph.input if each.name not in backbone.tensors]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    with safe_open(weights, "numpy") as published:
        for name, key in backbone.tensors.items():
            tensor = onnx.numpy_helper.from_array(published.get_tensor(key), name)
            model.graph.initializer.append(tensor)
    out.write_bytes(model.SerializeToString())
