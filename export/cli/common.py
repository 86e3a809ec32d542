"""What the commands that train from a recipe share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from edge.errors import UserError

RecipeFile = Annotated[Path, typer.Argument(metavar="RECIPE", help="A recipe file.")]
Data = Annotated[Path, typer.Option(metavar="DIR", help="The folder of labelled photos.")]
Work = Annotated[
    Path, typer.Option(metavar="DIR", help="Cached views and checkpoints, for resuming.")
]


@contextmanager
def needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(f"Training needs {error.name}. Install cropscout[export].") from error


def make_folder(out: Path) -> Path:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot make {out}: {error.strerror}. Choose another --out.") from error
    return out
