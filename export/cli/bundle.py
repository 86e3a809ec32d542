"""`cropscout-train bundle`."""

from pathlib import Path
from typing import Annotated

import typer

from export.cli.common import Data, RecipeFile, Work, needing_the_extra


def bundle(
    recipe: RecipeFile,
    data: Data,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the bundle.")],
    work: Work = Path("runs"),
) -> None:
    """Train a crop's screener and classifier, and write the bundle. Run it again to resume.

    Example: cropscout-train bundle configs/recipes/own-maize.yaml --data photos --out my-maize
    """
    from edge.settings.loading import load_yaml

    with needing_the_extra():
        from export.bundle import build_bundle
        from export.recipe import Recipe

    if manifest := build_bundle(load_yaml(recipe, Recipe), data, out, work):
        print(f"Wrote {out}. To use it, set vision.bundles.{manifest.crop} to that folder.")
        if manifest.experimental:
            print(f"Too few val photos to alert on: {', '.join(manifest.experimental)}.")
