"""`cropscout-train bundle`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.errors import UserError


def bundle(
    recipe: Annotated[Path, typer.Argument(metavar="RECIPE", help="A recipe file.")],
    data: Annotated[Path, typer.Option(metavar="DIR", help="The folder of labelled photos.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the bundle.")],
    work: Annotated[
        Path, typer.Option(metavar="DIR", help="Cached views and checkpoints, for resuming.")
    ] = Path("runs"),
) -> None:
    """Train a crop's screener and classifier, and write the bundle. Run it again to resume.

    Example: cropscout-train bundle configs/recipes/own-maize.yaml --data photos --out my-maize
    """
    from edge.settings.loading import load_yaml

    try:
        from export.bundle import build_bundle
        from export.recipe import Recipe
    except ModuleNotFoundError as error:
        raise UserError(f"Training needs {error.name}. Install cropscout[export].") from error

    if manifest := build_bundle(load_yaml(recipe, Recipe), data, out, work):
        print(f"Wrote {out}. To use it, set vision.bundles.{manifest.crop} to that folder.")
        if manifest.experimental:
            print(f"Too few val photos to alert on: {', '.join(manifest.experimental)}.")
