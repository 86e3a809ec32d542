"""Trains a recipe's classifier, alone or as an ensemble, behind its enhancement."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from edge.vision.backends import open_graph
from edge.vision.images import Image
from export.enhancement import enhancement_graph
from export.material import Material
from export.networks.ensemble import Ensemble, SoftVote, stack
from export.networks.network import Network
from export.recipe import Recipe
from export.training import Enhancement, Run, train


def open_enhancement(filters: tuple[str, ...]) -> Enhancement:
    with TemporaryDirectory() as scratch:
        path = Path(scratch) / "enhancement.onnx"
        onnx.save(enhancement_graph(filters), path)
        graph = open_graph(path, "auto", Path(scratch))

    def apply(tiles: Image) -> Image:
        return np.concatenate([graph.run({"pixels": tile[None]})["enhanced"] for tile in tiles])

    return Enhancement(filters, apply)


def train_classifier(
    run: Run, recipe: Recipe, material: Material
) -> tuple[Network, NDArray[np.float32]]:
    """Gives the network, and its logits for the val views."""
    enhancement = open_enhancement(recipe.enhancement)
    trained = [
        train(run, plan, enhancement, material.shards, material.val) for plan in recipe.members
    ]
    if not recipe.ensemble:
        return trained[0]
    members = [network for network, _ in trained]
    votes = torch.from_numpy(np.stack([logits for _, logits in trained], axis=1))
    if recipe.ensemble.method == "voting":
        return Ensemble(members, SoftVote()).eval(), SoftVote()(votes).numpy()
    targets = torch.from_numpy(np.concatenate([shard.targets() for shard in material.val]))
    photos = torch.arange(len(votes)) * len(material.val_photos) // len(votes)
    learner, logits = stack(votes, targets, photos)
    return Ensemble(members, learner).eval(), logits.numpy()
