"""Gathers the training commands."""

import typer

from edge.cli.common import run_command
from export.cli import bundle, evaluate, recommender, risk, scout, severity, tune

app = typer.Typer(
    help="Train the models that cropscout serves.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(bundle.bundle)
app.command()(severity.severity)
app.command()(tune.tune)
app.command()(evaluate.evaluate)
app.command()(scout.scout)
app.command("scout-eval")(scout.scout_eval)
app.command()(risk.risk)
app.command()(recommender.recommender)
app.command("recommender-eval")(recommender.recommender_eval)


def main() -> None:
    run_command(app)
