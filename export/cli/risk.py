"""Train and test the learned risk models."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.agronomy import choose
from edge.cli.common import Config, Json, State, read_settings, show
from export.cli.common import make_folder, needing_the_extra


def risk(
    crop: Annotated[str, typer.Option("--crop", metavar="CROP", help="The crop that it is for.")],
    kind: Annotated[str, typer.Option(metavar="index|weather", help="What the models read.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the graphs and their scores.")],
    table: Annotated[
        Path | None,
        typer.Argument(metavar="[TABLE]", help="A CSV. By default, the station's checks on foot."),
    ] = None,
    split_by: Annotated[
        str, typer.Option(metavar="COLUMN", help="What is held out together: season, site, field.")
    ] = "season",
    features: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="By default, all that the station knows.")
    ] = None,
    date_order: Annotated[
        str | None, typer.Option(metavar="dmy|mdy|ymd", help="For dates such as 01/02/03.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the weights.")] = 0,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Train risk models on satellite indices or weather, and test them against the base rate.

    Example: cropscout-train risk scouting.csv --crop maize --kind weather --out runs/risk
    """
    from edge.context.stamps import DATE_ORDERS
    from edge.store import Store
    from export.risk.cases import cases_of, history, read_table

    with needing_the_extra():
        from export.risk.training import train

    reads, crop = choose("--kind", kind, ("index", "weather")), crop.lower()
    names = features.split(",") if features else []
    if table:
        order = date_order and choose("--date-order", date_order, DATE_ORDERS)
        frame = read_table(table, split_by, names, order)
    else:
        with Store(read_settings(config, state).state_dir) as store:
            frame = history(store, crop)
    manifest = train(cases_of(frame, reads, split_by, names), crop, make_folder(out), seed)
    for name, score in manifest.scores.items():
        text = f"{name:<10} error {score.error:.3f}, skill {score.skill:+.2f}"
        text += f", AUC {score.auc:.2f}" if score.auc is not None else ""
        text += ", beats the base rate and the calendar" * score.skilled
        show(
            {"model": name, **score.model_dump(), "served": name == manifest.served}, text, as_json
        )
    if not as_json:
        skilled = manifest.scores[manifest.served].skilled
        use = "can steer the scout" if skilled else "showed no skill, so it will only draw maps"
        print(f"Wrote {out}. The {manifest.served} {use}. Add it to advice.risk_models.")
