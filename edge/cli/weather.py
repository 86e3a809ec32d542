"""cropscout weather import, show and clear."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.agronomy import choose
from edge.cli.common import At, Config, Json, OfField, State, parse_moment, read_settings, show


def import_file(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="NOAA LCD, Davis, Open-Meteo or plain CSV.")
    ],
    field: OfField,
    timezone: Annotated[
        str | None,
        typer.Option(metavar="TZ", help="Of a file that names none. By default, the field's."),
    ] = None,
    units: Annotated[
        str | None, typer.Option(metavar="metric|us", help="Of the columns that name none.")
    ] = None,
    date_order: Annotated[
        str | None, typer.Option(metavar="dmy|mdy|ymd", help="For dates such as 01/02/03.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=HEADING", help="Name a column. May be repeated."),
    ] = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Import hourly or finer weather. Hours that are still to come are kept as a forecast.

    Example: cropscout weather import download.txt --field north --timezone America/Chicago
    """
    from edge.context.stamps import DATE_ORDERS
    from edge.context.weather.columns import ROLES
    from edge.context.weather.importing import import_weather
    from edge.context.weather.readings import Options
    from edge.context.weather.values import SYSTEMS
    from edge.store import Store

    pairs = (text.partition("=") for text in column or [])
    options = Options(
        timezone,
        units and choose("--units", units, SYSTEMS),
        date_order and choose("--date-order", date_order, DATE_ORDERS),
        {choose("--column", role, ROLES): heading for role, _, heading in pairs},
    )
    with Store(read_settings(config, state).state_dir) as store:
        held = import_weather(store, store.fields.get(field), file, options, parse_moment(None))
    text = "Imported {hours} hours from {from:.16} to {to:.16} UTC".format_map(held)
    text += " ({forecast_hours} forecast, {missing_hours} missing)".format_map(held)
    if held["rain_mm"] is not None:
        text += f"; {held['rain_mm']:.1f} mm of rain ({held['rain_mm'] / 25.4:.2f} in)"
    if held["temp_min_c"] is not None:
        text += "; {temp_min_c:.1f} to {temp_max_c:.1f} C".format_map(held)
    show(held, f"{text}.\nRead: {', '.join(held['quantities'])}.", as_json)


def show_days(
    field: OfField,
    days: Annotated[int, typer.Option(min=1, max=4000, help="How many days back.")] = 7,
    at: At = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Show the stored weather in spans of 24 hours, and the forecast.

    Example: cropscout weather show --field north --days 14
    """
    from datetime import timedelta

    import numpy as np

    from edge.context.infection import wetness
    from edge.context.weather.recent import ahead, past, summarise
    from edge.store import Store

    now = parse_moment(at)
    with Store(read_settings(config, state).state_dir) as store:
        store.fields.get(field)
        for day in range(1 - days, 4):
            end = now + timedelta(days=day)
            hours = (
                past(store, field, end, 24)
                if day <= 0
                else ahead(store, field, end - timedelta(days=1), 24)
            )
            known = int(np.isfinite(list(hours.values())).any(axis=0).sum())
            if day > 0 and not known:
                continue
            wet = wetness(hours)
            values = summarise(hours)._asdict()
            values["wet_hours"] = int(np.nansum(wet)) if np.isfinite(wet).any() else None
            text = ", ".join(f"{k} {v:g}" for k, v in values.items() if v is not None) or "unknown"
            show(
                {"to": end.isoformat(timespec="minutes"), "forecast": day > 0, "hours": known}
                | values,
                f"To {end:%Y-%m-%d %H:%M} UTC, {known} {'forecast ' * (day > 0)}hours: {text}",
                as_json,
            )


def clear(
    field: OfField, config: Config = None, state: State = None, as_json: Json = False
) -> None:
    """Forget a field's imported weather, as after a wrong zone or file. Sensor readings stay.

    Example: cropscout weather clear --field north
    """
    from edge.store import Store

    with Store(read_settings(config, state).state_dir) as store:
        hours = store.weather.clear(store.fields.get(field).name)
    show({"hours": hours}, f"Forgot {hours} hours.", as_json)
