"""`cropscout-train evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from edge.cli.common import Json, show
from edge.errors import UserError
from export.cli.common import Data, RecipeFile, needing_the_extra


def evaluate(
    recipe: RecipeFile,
    data: Data,
    bundle: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, the crop's shipped bundle.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="HTML", help="The report.")] = Path("report.html"),
    split: Annotated[
        Literal["val", "test", "all"], typer.Option(help="all is for photos that it never saw.")
    ] = "val",
    sweep_photos: Annotated[
        int, typer.Option(min=0, help="Photos of each class and source to coarsen and blur.")
    ] = 20,
    as_json: Json = False,
) -> None:
    """Score a bundle on a recipe's held-out photos, and write a report.

    Example: cropscout-train evaluate configs/recipes/own-maize.yaml --data photos --bundle my-maize
    """
    from edge.settings.loading import load_yaml
    from edge.settings.station import Settings
    from edge.settings.vision import VisionSettings
    from edge.vision.bundle import open_bundle

    with needing_the_extra():
        from export.evaluation import report
        from export.evaluation.answers import by_source
        from export.evaluation.scores import source_summary
        from export.material import recipe_photos
        from export.photos.splits import split_photos
        from export.recipe import Recipe
        from export.training import prepare_folders

    plan = load_yaml(recipe, Recipe)
    if out.suffix.lower() != ".html" or out.is_dir():
        raise UserError(f"Cannot write the report to {out}. Give --out an .html file.")
    prepare_folders(out.parent)
    photos = recipe_photos(plan, data)
    if split != "all":
        photos = [photo for photo in split_photos(photos, plan.seed) if photo.split == split]
    if not photos:
        raise UserError(f"{data} has no {split} photos. Choose another --split.")
    vision = VisionSettings(bundles={plan.crop: bundle} if bundle else {})
    opened = open_bundle(plan.crop, Settings(vision=vision))
    if unknown := {photo.labels[0] for photo in photos} - set(opened.manifest.classes):
        raise UserError(
            f"The bundle does not know {', '.join(sorted(unknown))}. Give --bundle one that was "
            "trained from this recipe."
        )
    evaluation = report.evaluate(opened, photos, plan.folders, sweep_photos)
    report.write_report(evaluation, out)
    for source, answers in by_source(evaluation.answers).items():
        summary = source_summary(answers)
        text = "{accuracy:.1%} of {photos} right, {diseased_or_not:.1%} on diseased or not"
        show({"source": source, **summary}, f"{source}: {text.format(**summary)}", as_json)
    if not as_json:
        print(f"Wrote {out}.")
