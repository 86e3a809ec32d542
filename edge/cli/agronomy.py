"""The options that describe a field's crop this season."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from edge.clock import utc_now
from edge.errors import UserError
from edge.records import Agronomy, Input, Resistance

if TYPE_CHECKING:
    from edge.settings.profile import Profile

Sown = Annotated[str | None, typer.Option("--sown", metavar="DATE", help="The sowing date.")]
Stage = Annotated[
    str | None,
    typer.Option("--stage", metavar="STAGE[:DATE]", help="The growth stage, today by default."),
]
Ratings = Annotated[
    list[str] | None,
    typer.Option(
        "--resistance",
        metavar="[DISEASE:]RATING",
        help="susceptible, moderate or resistant. May be repeated.",
    ),
]
Applied = Annotated[
    list[str] | None,
    typer.Option(
        "--applied",
        metavar="KIND[:DATE]",
        help="A past fungicide, insecticide, irrigation or feed. May be repeated.",
    ),
]
NotApplied = Annotated[
    list[str] | None,
    typer.Option("--not-applied", metavar="KIND:DATE", help="Take back an --applied."),
]


def with_agronomy(
    known: Agronomy,
    profile: Profile,
    sown: str | None,
    stage: str | None,
    ratings: list[str] | None,
    applied: list[str] | None,
    not_applied: list[str] | None = None,
) -> Agronomy:
    if sown is not None:
        known = replace(known, sown=parse_date("--sown", sown))
    if stage is not None:
        known = replace(known, stage=_dated("--stage", stage, profile.stages))
    resistance = dict(known.resistance)
    for text in ratings or []:
        disease, _, rating = text.replace("=", ":").rpartition(":")
        disease = choose("--resistance", disease or "all", ["all", *profile.diseases])
        resistance[disease] = choose("--resistance", rating, get_args(Resistance))
    inputs = {*known.applied, *(_dated("--applied", t, get_args(Input)) for t in applied or [])}
    for text in not_applied or []:
        if (mistake := _dated("--not-applied", text, get_args(Input))) not in inputs:
            raise UserError(f"No {mistake[0]} is recorded on {mistake[1]}. See 'field show'.")
        inputs.remove(mistake)
    in_order = sorted(inputs, key=lambda each: each[::-1])
    return replace(known, resistance=tuple(resistance.items()), applied=tuple(in_order))


def describe_agronomy(known: Agronomy) -> tuple[dict[str, Any], str]:
    stage, seen = known.stage or (None, None)
    record = {
        "sown": known.sown and known.sown.isoformat(),
        "stage": stage,
        "stage_seen": seen and seen.isoformat(),
        "resistance": dict(known.resistance),
        "applied": [{"kind": kind, "date": day.isoformat()} for kind, day in known.applied],
    }
    lines = {
        "Sown": known.sown,
        "Growth stage": stage and f"{stage} on {seen}",
        "Resistance": ", ".join(f"{name}: {rating}" for name, rating in known.resistance),
        "Applied": ", ".join(f"{kind} on {day}" for kind, day in known.applied),
    }
    return record, "\n".join(f"  {key}: {text or 'not recorded'}" for key, text in lines.items())


def choose(option: str, word: str, choices: Iterable[str]) -> Any:
    known = {choice.casefold(): choice for choice in choices}
    try:
        return known[word.strip().casefold().replace(" ", "_").replace("-", "_")]
    except KeyError:
        raise UserError(
            f"{option} cannot be '{word}'. Choose {', '.join(known.values())}."
        ) from None


def parse_date(option: str, text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise UserError(f"{option} cannot be '{text}'. Write the date as 2026-05-31.") from None


def _dated(option: str, text: str, choices: Iterable[str]) -> tuple[Any, date]:
    word, _, written = text.replace("=", ":").partition(":")
    today = utc_now().astimezone().date()
    day = parse_date(option, written) if written else today
    if day > today:
        raise UserError(f"{option} is dated {day}, and today is {today}. Record only the past.")
    return choose(option, word, choices), day
