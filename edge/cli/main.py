"""Gathers the commands."""

import typer

from edge.cli import (
    advice,
    analyze,
    bench,
    classify,
    demo,
    doctor,
    field,
    field_map,
    hotspot,
    models,
    replay,
    risk,
    run,
    satellite,
    sim,
    survey,
    weather,
)
from edge.cli.common import run_command

app = typer.Typer(
    help="Scout maize and cotton for disease with a MAVLink drone.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(run.run)
app.command()(sim.sim)
app.command()(classify.classify)
app.command()(analyze.analyze)
app.command()(replay.replay)
app.command()(risk.risk)
app.command()(advice.advice)

fields = typer.Typer(help="Keep fields.", no_args_is_help=True, rich_markup_mode=None)
fields.command()(field.add)
fields.command("list")(field.list_fields)
fields.command("show")(field.show_field)
fields.command()(field.edit)
fields.command()(field.remove)
fields.command("map")(field_map.field_map)
app.add_typer(fields, name="field")

surveys = typer.Typer(help="Fly a survey.", no_args_is_help=True, rich_markup_mode=None)
for command in (
    survey.start,
    survey.pause,
    survey.resume,
    survey.stop,
    survey.status,
    survey.listen,
):
    surveys.command()(command)
app.add_typer(surveys, name="survey")

weathers = typer.Typer(help="Keep weather.", no_args_is_help=True, rich_markup_mode=None)
weathers.command("import")(weather.import_file)
weathers.command("show")(weather.show_days)
weathers.command()(weather.clear)
app.add_typer(weathers, name="weather")

scenes = typer.Typer(help="Keep satellite scenes.", no_args_is_help=True, rich_markup_mode=None)
scenes.command("import")(satellite.import_files)
scenes.command("show")(satellite.show_scenes)
app.add_typer(scenes, name="satellite")

hotspots = typer.Typer(help="Check hotspots on foot.", no_args_is_help=True, rich_markup_mode=None)
hotspots.command("list")(hotspot.list_hotspots)
hotspots.command()(hotspot.confirm)
hotspots.command()(hotspot.correct)
hotspots.command()(hotspot.reject)
app.add_typer(hotspots, name="hotspot")
app.command()(doctor.doctor)
app.command()(bench.bench)
bundles = typer.Typer(rich_markup_mode=None)
bundles.callback(invoke_without_command=True)(models.list_by_default)
bundles.command("list")(models.list_models)
bundles.command()(models.prepare)
bundles.command()(models.fetch)
app.add_typer(bundles, name="models")


def main() -> None:
    run_command(app)
