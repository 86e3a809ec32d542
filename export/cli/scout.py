"""Train the scouting policy, and compare it with the baselines."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import Json, show
from edge.errors import UserError


def scout(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For dqn.onnx and training.png.")] = Path(
        "runs/scout"
    ),
    steps: Annotated[int, typer.Option(min=1000, help="Stops to fly.")] = 224_000,
    seed: Annotated[int, typer.Option(min=0, help="Seeds fields, weights and exploration.")] = 1,
) -> None:
    """Train the DQN that picks the next stop, on synthetic fields.

    Example: cropscout-train scout --out runs/scout
    """
    from export.scout.train import Progress, Recipe, train

    def report(progress: Progress) -> None:
        print(
            f"{progress.step:>8} stops  reward {progress.reward:5.2f}  "
            f"epsilon {progress.epsilon:.2f}  loss {progress.loss:.3f}",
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
        str, typer.Option(metavar="NAME", help="clustered, small, large, scattered or clean.")
    ] = "clustered",
    fields: Annotated[int, typer.Option(min=2, help="How many fields to fly.")] = 200,
    model: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A dqn.onnx in place of the shipped one."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare the policies at equal energy on unseen synthetic fields, with 95% intervals.

    Example: cropscout-train scout-eval --model runs/scout/dqn.onnx
    """
    from edge.scout.policy import POLICY_NAMES, load_policy
    from edge.scout.policy.dqn import DqnPolicy
    from export.scout.evaluation import SUITES, fly_suite, summarise

    if suite not in SUITES:
        raise UserError(f"Unknown suite '{suite}'. Choose one of {', '.join(SUITES)}.")
    policies = {name: load_policy(name) for name in POLICY_NAMES}
    if model:
        policies["dqn"] = DqnPolicy(model)
    greedy = fly_suite(policies["greedy"], suite, fields)
    for name, policy in policies.items():
        rows = greedy if name == "greedy" else fly_suite(policy, suite, fields)
        estimates = summarise(rows, greedy)
        means = {key: value and value.mean for key, value in estimates.items()}
        intervals = {key: value and [value.low, value.high] for key, value in estimates.items()}
        lines = [
            f"  {key:<12}{value.mean:8.3f}  ({value.low:.3f} to {value.high:.3f})"
            for key, value in estimates.items()
            if value
        ]
        record = {"policy": name, **means, "intervals": intervals}
        show(record, "\n".join([name, *lines]), as_json)
