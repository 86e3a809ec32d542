"""Train the scouting policy, and compare it with the baselines."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import Json, show
from edge.errors import UserError

_MOST_DRAWN = 12


def scout(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For dqn.onnx and training.png.")] = Path(
        "runs/scout"
    ),
    steps: Annotated[int, typer.Option(min=1000, help="Stops to fly.")] = 450_000,
    seed: Annotated[int, typer.Option(min=0, help="Seeds fields, weights and exploration.")] = 1,
) -> None:
    """Train the DQN that picks the next stop, on synthetic fields.

    Example: cropscout-train scout --out runs/scout
    """
    from export.scout.train import Progress, Recipe, train

    def report(progress: Progress) -> None:
        print(
            f"{progress.step:>8} stops  reward {progress.reward:5.2f}  "
            f"epsilon {progress.epsilon:.2f}  loss {progress.loss:.4f}",
            flush=True,
        )

    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot make {out}: {error.strerror}. Choose another --out.") from error
    train(Recipe(steps, seed), out, report)
    print(f"Wrote {out / 'dqn.onnx'} and {out / 'training.png'}.")


def scout_eval(
    suite: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A kind of synthetic field. By default, clustered."),
    ] = None,
    fields: Annotated[
        int | None,
        typer.Option(min=2, help="Fields to fly (200), or flights over each real map (20)."),
    ] = None,
    truth: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="A real epidemic (x,y,t,i,n), or a folder of them."),
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(metavar="T", help="The t to fly. By default, the nearest 10% diseased."),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A dqn.onnx in place of the shipped one."),
    ] = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="PNG", help="Draw each policy's path on a few fields.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare the policies at equal energy on unseen fields, with 95% intervals.

    Example: cropscout-train scout-eval --picture paths.png
    """
    from edge.scout.policy import POLICY_NAMES, load_policy
    from edge.scout.policy.dqn import DqnPolicy
    from export.scout.evaluation import SUITES, TEST, compare, suite_flights
    from export.scout.pictures import save_paths
    from export.scout.results import map_results, suite_results
    from export.scout.truth import read_maps

    if (suite and truth) or (time and not truth):
        raise UserError("--time goes with --truth, and --suite without it. Leave one out.")
    if (suite := suite or "clustered") not in SUITES:
        raise UserError(f"Unknown suite '{suite}'. Choose one of {', '.join(SUITES)}.")
    if picture and (picture.suffix.lower() != ".png" or not picture.parent.is_dir()):
        raise UserError(f"Cannot write {picture}. Give a .png file in a folder that exists.")
    policies = {name: load_policy(name) for name in POLICY_NAMES}
    if model:
        try:
            policies["dqn"] = DqnPolicy(model)
            compare(suite_flights("small", 1), {"dqn": policies["dqn"]})
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise UserError(
                f"{model} is not a policy for this version. Make one with `cropscout-train scout`."
            ) from error
    if truth:
        maps = read_maps(truth, time)
        flown = [compare(each.flights(fields or 20, TEST), policies) for each in maps]
        results = map_results(maps, flown)
        drawn = [next(each.flights(1, TEST)) for each in maps[:_MOST_DRAWN]]
    else:
        results = suite_results(compare(suite_flights(suite, fields or 200), policies))
        drawn = list(suite_flights(suite, 3))
    for record, text in results:
        show(record, text, as_json)
    if picture:
        try:
            save_paths(picture, drawn, policies)
        except OSError as error:
            raise UserError(f"Cannot write {picture}: {error.strerror}.") from error
