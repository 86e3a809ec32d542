"""`cropscout-train tune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edge.cli.common import Json, show
from edge.errors import UserError
from export.cli.common import Data, RecipeFile, Work, needing_the_extra

if TYPE_CHECKING:
    from export.tuning import Trial


def tune(
    recipe: RecipeFile,
    data: Data,
    trials: Annotated[int, typer.Option(min=1, help="Trainings for each search.")] = 20,
    search: Annotated[
        Literal["zebra", "random", "both"], typer.Option(help="both compares them.")
    ] = "both",
    work: Work = Path("runs"),
    as_json: Json = False,
) -> None:
    """Search the classifier's learning rate, batch size, epochs and dropout on the val photos.

    Example: cropscout-train tune configs/recipes/convlstm.yaml --data photos --trials 20
    """
    from edge.settings.loading import load_yaml

    with needing_the_extra():
        from export import tuning
        from export.material import gather_material
        from export.recipe import Recipe
        from export.training import start_run

    plan = load_yaml(recipe, Recipe)
    if plan.ensemble:
        raise UserError(f"{recipe} is an ensemble. Tune each member from its own recipe.")
    with start_run(work, plan.seed) as run:

        def report(trial: "Trial", best: bool = False) -> None:
            if run.accelerator.is_main_process:
                _show(trial, best, as_json)

        material = gather_material(plan, data, work)
        searches = ["zebra", "random"] if search == "both" else [search]
        for trial in [tuning.tune(run, plan, material, each, trials, report) for each in searches]:
            report(trial, best=True)


def _show(trial: "Trial", best: bool, as_json: bool) -> None:
    plan = trial.plan.model_dump()
    scores = {"val_loss": round(trial.val_loss, 4), "val_accuracy": round(trial.val_accuracy, 4)}
    text = (
        f"{'Best of ' if best else ''}{trial.search}: "
        f"val loss {trial.val_loss:.3f}, accuracy {trial.val_accuracy:.1%} with classifier: "
        f"{{{', '.join(f'{key}: {value}' for key, value in plan.items())}}}"
    )
    show({"search": trial.search, "best": best, **plan, **scores}, text, as_json)
