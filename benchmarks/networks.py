"""Trains and times the networks on equal views, for docs/networks.md. Set OMP_NUM_THREADS=1.

python benchmarks/networks.py train DATA WORK hybrid convnext --filters adaptive_median,clahe
python benchmarks/networks.py speed hybrid convnext
python benchmarks/networks.py sensors DATA WORK
python benchmarks/networks.py tune DATA WORK
"""

import time
import timeit
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnxruntime
import typer

from edge.settings.loading import load_yaml
from edge.vision.bundle import reference_tile
from edge.vision.sensors import NO_SENSORS, Sensors
from export import tuning
from export.classifier import train_classifier
from export.enhancement import FILTERS, enhancement_graph
from export.material import Material, gather_material
from export.networks import NETWORKS
from export.networks.ensemble import Ensemble, SoftVote
from export.onnx_export import export_network
from export.recipe import Recipe
from export.sensors import training_with_sensors, val_with_sensors
from export.shards import val_shards
from export.training import start_run
from export.zebra import SEARCHES

app = typer.Typer()
RECIPES = Path(__file__).parents[1] / "configs" / "recipes"
SOURCES = ("maize_plantvillage", "maize_ccmt", "maize_plantdoc")
VIEW_SHARE, MOST_VAL_PHOTOS = 0.1, 47

# Invented weather: mean temperature, humidity and rain for each label, and their spreads.
CLIMATES = {
    "common_rust": (19, 80, 25),
    "northern_leaf_blight": (23, 82, 35),
    "gray_leaf_spot": (27, 88, 30),
    "streak_virus": (27, 60, 10),
}
USUAL, SPREADS = (23, 70, 20), (4, 10, 15)


@app.command()
def train(data: Path, work: Path, names: list[str], filters: str = "") -> None:
    """Accuracy on each source. The time is only that of what WORK does not hold yet."""
    material = _material(data, work)
    for name in names:
        recipe = _recipe(name, enhancement=tuple(filter(None, filters.split(","))))
        started_s = time.process_time()
        with start_run(work, recipe.seed) as run:
            logits = train_classifier(run, recipe, material)[1]
        spent_s = time.process_time() - started_s
        print(f"{name} [{filters}]: {_scores(material, logits)}, {spent_s:.0f} core-s", flush=True)


@app.command()
def speed(names: list[str]) -> None:
    """ONNX Runtime on one thread, one tile at a time. A name is a recipe or a filter."""
    for name in names:
        inputs = {"pixels": reference_tile()}
        with TemporaryDirectory() as scratch:
            path = Path(scratch) / "graph.onnx"
            if name in FILTERS:
                onnx.save(enhancement_graph((name,)), path)
            else:
                recipe = _recipe(name)
                members = [
                    NETWORKS[each.network](len(recipe.classes), 0) for each in recipe.members
                ]
                network = Ensemble(members, SoftVote()) if recipe.ensemble else members[0]
                type(network).ships_whole = True
                if export_network(network.eval(), 1, 1.0, path).reads_sensors:
                    inputs["sensors"] = NO_SENSORS.encoded()[None]
            print(f"{name}: {_least_ms(path, inputs):.1f} ms a tile", flush=True)


@app.command()
def sensors(data: Path, work: Path, seeds: int = 5) -> None:
    """The fusion network with simulated weather, which says nothing of real weather's worth."""
    plain, recipe = _material(data, work), _recipe("fusion", enhancement=())
    photos = [*plain.train_photos, *plain.val_photos]
    results: dict[str, list[list[float]]] = {}
    for seed in range(seeds):
        random = np.random.default_rng(seed)
        linked = [random.normal(CLIMATES.get(each.labels[0], USUAL), SPREADS) for each in photos]
        weather = {
            kind: {each.path: Sensors(*row) for each, row in zip(photos, rows, strict=True)}
            for kind, rows in [("linked", linked), ("unrelated", random.permutation(linked))]
        }
        weather["none"] = dict.fromkeys(weather["linked"], NO_SENSORS)
        for taught, given in [
            *((kind, kind) for kind in weather),
            ("linked", "none"),
            ("linked", "unrelated"),
        ]:
            material = replace(
                plain,
                shards=training_with_sensors(plain.shards, plain.train_photos, weather[taught]),
                val=val_with_sensors(plain.val, plain.val_photos, weather[given]),
            )
            with start_run(work, seed) as run:
                logits = material.by_photo(train_classifier(run, recipe, material)[1])
            shares = [100 * right / size for right, size in material.accuracy(logits).values()]
            results.setdefault(f"trained on {taught}, given {given}", []).append(shares)
    print(*dict.fromkeys(photo.source for photo in plain.val_photos))
    for case, shares_by_seed in results.items():
        print(case, np.mean(shares_by_seed, 0).round(1), "sd", np.std(shares_by_seed, 0).round(1))


@app.command()
def tune(data: Path, work: Path, trials: int = 15, seeds: int = 3) -> None:
    """Zebra and random search, with the same trials and the same first herd."""
    material, recipe = _material(data, work), _recipe("convlstm")
    for seed in range(seeds):
        for search in SEARCHES:
            started_s = time.process_time()
            with start_run(work, seed) as run:
                best = tuning.tune(run, recipe, material, search, trials, lambda trial: None)
            print(f"seed {seed}: {best}, {time.process_time() - started_s:.0f} core-s", flush=True)


def _recipe(name: str, **changes: object) -> Recipe:
    recipe = load_yaml(RECIPES / f"{'maize' if name == 'hybrid' else name}.yaml", Recipe)
    sources = [
        source.model_copy(update={"views": round(VIEW_SHARE * source.views)})
        for source in recipe.sources
    ]
    return recipe.model_copy(update={"sources": sources, **changes})


def _material(data: Path, work: Path) -> Material:
    """A tenth of the maize recipe's views, and some val photos of the three close-up sources."""
    recipe = _recipe("hybrid")
    whole = gather_material(recipe, data, work)
    photos = []
    for source in SOURCES:
        own = [photo for photo in whole.val_photos if photo.source == source]
        count = min(len(own), MOST_VAL_PHOTOS)
        photos += [own[place * len(own) // count] for place in range(count)]
    material = replace(whole, val_photos=photos, val=val_shards(recipe, photos, work))
    for shard in [*material.shards, *material.val]:
        shard.pixels()
    return material


def _scores(material: Material, view_logits: np.ndarray) -> str:
    scores = material.accuracy(material.by_photo(view_logits))
    return ", ".join(f"{source} {right}/{size}" for source, (right, size) in scores.items())


def _least_ms(path: Path, inputs: dict[str, np.ndarray]) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return 1000 * min(timeit.repeat(lambda: session.run(None, inputs), number=1, repeat=8))


if __name__ == "__main__":
    app()
