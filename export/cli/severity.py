"""`cropscout-train severity`."""

from pathlib import Path
from typing import Annotated

import typer

from export.cli.common import Data, RecipeFile, Work, needing_the_extra


def severity(
    recipe: RecipeFile,
    data: Data,
    bundles: Annotated[
        list[Path], typer.Option("--bundle", metavar="DIR", help="A bundle to put it in. Repeats.")
    ],
    work: Work = Path("runs"),
) -> None:
    """Train the segmenter that measures severity, and put it in bundles. Run it again to resume.

    Example: cropscout-train severity configs/recipes/severity.yaml --data photos --bundle my-maize
    """
    from edge.settings.loading import load_yaml

    with needing_the_extra():
        from export.severity.recipe import SeverityRecipe
        from export.severity.training import add_segmenter

    scores = add_segmenter(load_yaml(recipe, SeverityRecipe), data, bundles, work)
    for pattern, score in scores.items():
        print(f"{pattern}: {score}")
