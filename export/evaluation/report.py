"""Evaluates a bundle, and writes one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jinja2
import PIL.Image
from matplotlib.figure import Figure
from rich.console import Console
from rich.progress import track

from edge.vision.bundle import Bundle
from edge.vision.images import Image
from export.evaluation import scores
from export.evaluation.answers import Answer, by_source
from export.evaluation.figures import figures
from export.evaluation.sweeps import SWEEPS, sample
from export.photos.photo import Photo, read_photo
from export.recipe import Source

_WORST_ERRORS = 18


@dataclass(frozen=True)
class Evaluation:
    model: str
    sources: dict[str, Source]
    answers: list[Answer]
    sweeps: dict[str, dict[str, list[Answer]]]
    """For each kind of loss, the answers at each amount."""


def evaluate(
    bundle: Bundle, photos: Sequence[Photo], sources: Sequence[Source], sweep_photos: int
) -> Evaluation:
    named = {source.name: source for source in sources}

    def ask(title: str, some: Sequence[Photo], seen: Callable[[Photo], Image]) -> list[Answer]:
        shown = track(some, title, console=Console(stderr=True), transient=True)
        return [Answer.of(bundle, photo, seen(photo)) for photo in shown]

    def degraded(kind: str, amount_mm: float, photo: Photo) -> Image:
        return SWEEPS[kind][0](read_photo(photo.path), named[photo.source], amount_mm)

    answers = ask("Photos", photos, lambda photo: read_photo(photo.path))
    chosen = sample(photos, named, sweep_photos)
    as_taken = [answer for answer in answers if answer.photo in chosen]
    sweeps = {
        kind: {"as taken": as_taken}
        | {f"{mm:g} mm": ask(f"{kind} {mm:g}", chosen, partial(degraded, kind, mm)) for mm in sizes}
        for kind, (_, sizes) in SWEEPS.items()
        if chosen
    }
    return Evaluation(bundle.model, named, answers, sweeps)


def write_report(evaluation: Evaluation, path: Path) -> None:
    answers = evaluation.answers
    errors = [each for each in answers if not each.is_right]
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__name__, "."), autoescape=True)
    page = templates.get_template("report.html").render(
        evaluation=evaluation,
        groups={**by_source(answers), "All sources": answers},
        scores=scores,
        figures={title: _plot_url(figure) for title, figure in figures(answers).items()},
        worst=sorted(errors, key=lambda each: -(each.call.confidence or 0))[:_WORST_ERRORS],
        thumbnail=_thumbnail_url,
    )
    path.write_text(page, "utf-8", "replace")


def _plot_url(figure: Figure) -> str:
    return _data_url(partial(figure.savefig, format="png", dpi=90), "png")


def _thumbnail_url(photo: Photo) -> str:
    picture = PIL.Image.fromarray(read_photo(photo.path))
    picture.thumbnail((280, 280))
    return _data_url(partial(picture.save, format="jpeg"), "jpeg")


def _data_url(save: Callable[[io.BytesIO], None], kind: str) -> str:
    save(stream := io.BytesIO())
    return f"data:image/{kind};base64,{base64.b64encode(stream.getvalue()).decode()}"
