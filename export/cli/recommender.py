"""Train the treatment recommender, and compare it with the baselines."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import Json, show
from export.cli.common import make_folder, needing_the_extra


def recommender(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For recommender.onnx.")] = Path(
        "runs/recommender"
    ),
    rounds: Annotated[int, typer.Option(min=1, help="Of 1,024 seasons each.")] = 120,
    seed: Annotated[int, typer.Option(min=0, max=999_999, help="Seeds seasons and weights.")] = 1,
) -> None:
    """Train the DQN that times treatments, in simulated seasons.

    Example: cropscout-train recommender --out runs/recommender
    """
    with needing_the_extra():
        from export.season.train import train

    def report(number: int, margin: float) -> None:
        print(f"round {number:>4}  validation margin {margin:.1f}", flush=True)

    graph = make_folder(out) / "recommender.onnx"
    train(graph, rounds, seed, report)
    print(f"Wrote {graph}.")


def recommender_eval(
    seasons: Annotated[int, typer.Option(min=10, max=50_000, help="How many to play.")] = 1000,
    model: Annotated[
        Path | None, typer.Option(metavar="ONNX", help="In place of the shipped graph.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare the recommender with calendar, threshold and no spraying, in simulation.

    Example: cropscout-train recommender-eval --seasons 1000
    """
    from edge.advice.timing import Recommender
    from export.season.evaluation import compare

    for row in compare(Recommender(model), seasons):
        text = (
            "{policy:<14} simulated margin {margin:7.1f} a hectare, {sprays:.2f} sprays; behind "
            "the recommender by {behind:.1f} ({behind_interval[0]:.1f} to {behind_interval[1]:.1f})"
        )
        show(row, text.format_map(row), as_json)
