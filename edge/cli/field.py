"""cropscout field add, edit, list, show and remove."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from edge.cli.agronomy import (
    Applied,
    NotApplied,
    Ratings,
    Sown,
    Stage,
    describe_agronomy,
    with_agronomy,
)
from edge.cli.common import Config, CropName, Json, State, parse_crop, read_settings, show
from edge.errors import UserError
from edge.records import Agronomy, Field

_MAX_CANOPY_M = 8.0
_ACRES_A_HECTARE = 2.47105

Canopy = Annotated[
    float | None,
    typer.Option("--canopy-height-m", metavar="H", help="The tallest of the crop, in metres."),
]
DemFile = Annotated[
    Path | None, typer.Option("--dem", metavar="TIF", help="A GeoTIFF of the ground's height.")
]
NoFly = Annotated[
    list[Path] | None,
    typer.Option("--no-fly", metavar="FILE", help="Wires, pivots and trees. May be repeated."),
]
Crs = Annotated[
    str | None, typer.Option(metavar="CODE", help="For a file that names no coordinate system.")
]
Part = Annotated[
    str | None, typer.Option(metavar="NAME", help="Take only the shapes of this name or attribute.")
]
FieldName = Annotated[str, typer.Argument(metavar="NAME", help="The field's name.")]


def add(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="GeoJSON, KML, KMZ, shapefile, ISOXML or a plan.")
    ],
    name: Annotated[str, typer.Option(metavar="N", help="The field's name.")],
    crop: CropName,
    canopy_height_m: Canopy = None,
    dem: DemFile = None,
    no_fly: NoFly = None,
    crs: Crs = None,
    part: Part = None,
    sown: Sown = None,
    stage: Stage = None,
    resistance: Ratings = None,
    applied: Applied = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Add a field from its boundary.

    Example: cropscout field add north.geojson --name north --crop maize --canopy-height-m 2.2
    """
    from edge.geo.boundary import read_outline
    from edge.settings.profile import load_profile
    from edge.store import Store

    settings, crop_name = read_settings(config, state), parse_crop(crop)
    profile = load_profile(crop_name, settings.advice)
    agronomy = with_agronomy(Agronomy(), profile, sown, stage, resistance, applied)
    outline = read_outline(file, crs, part)
    field = Field(name, crop_name, outline.boundary)
    with Store(settings.state_dir) as store:
        field = _with_options(field, canopy_height_m, dem, no_fly, settings.state_dir)
        field = replace(field, obstacles=field.obstacles + outline.keep_out)
        store.fields.add(field, agronomy)
    _show_saved("Added", field, as_json)


def edit(
    name: FieldName,
    crop: Annotated[str | None, typer.Option("--crop", metavar="CROP", help="A new crop.")] = None,
    boundary: Annotated[Path | None, typer.Option(metavar="FILE", help="A new boundary.")] = None,
    canopy_height_m: Canopy = None,
    dem: DemFile = None,
    no_fly: NoFly = None,
    crs: Crs = None,
    part: Part = None,
    sown: Sown = None,
    stage: Stage = None,
    resistance: Ratings = None,
    applied: Applied = None,
    not_applied: NotApplied = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Change a field. What is not given stays; --no-fly replaces all of its no-fly shapes.

    Example: cropscout field edit north --canopy-height-m 2.6 --stage VT --applied fungicide
    """
    from edge.geo.boundary import read_outline
    from edge.settings.profile import load_profile
    from edge.store import Store

    season = sown, stage, resistance, applied, not_applied
    if canopy_height_m is None and not any([crop, boundary, dem, no_fly, *season]):
        raise UserError("Nothing to change. 'cropscout field edit --help' lists the options.")
    settings = read_settings(config, state)
    with Store(settings.state_dir) as store:
        field, agronomy = store.fields.get(name), store.fields.agronomy(name)
        if crop is not None and parse_crop(crop) != field.crop:
            # Cotton's height would let the aircraft down into maize.
            field = replace(field, crop=parse_crop(crop), canopy_height_m=None)
            agronomy = Agronomy()
        agronomy = with_agronomy(agronomy, load_profile(field.crop, settings.advice), *season)
        keep_out: tuple[Any, ...] = ()
        if boundary:
            if (survey := store.surveys.current()) and survey.field == name:
                raise UserError(f"'{name}' is being surveyed. Run 'cropscout survey stop' first.")
            edge, keep_out = read_outline(boundary, crs, part)
            field, dem = replace(field, boundary=edge), dem or field.dem  # It must still cover it.
        field = _with_options(field, canopy_height_m, dem, no_fly, settings.state_dir)
        field = replace(field, obstacles=tuple(dict.fromkeys(field.obstacles + keep_out)))
        store.fields.update(field, agronomy)
    _show_saved("Changed", field, as_json)


def list_fields(config: Config = None, state: State = None, as_json: Json = False) -> None:
    """List the fields.

    Example: cropscout field list
    """
    from edge.store import Store

    with Store(read_settings(config, state).state_dir) as store:
        fields = store.fields.all()
    for field in fields:
        show(_record(field), _describe(field), as_json)
    if not fields and not as_json:
        print("No fields yet. Add one with 'cropscout field add'.")


def show_field(
    name: FieldName, config: Config = None, state: State = None, as_json: Json = False
) -> None:
    """Show what is known of a field and its crop.

    Example: cropscout field show north
    """
    from edge.store import Store

    with Store(read_settings(config, state).state_dir) as store:
        field = store.fields.get(name)
        record, text = describe_agronomy(store.fields.agronomy(name))
    show(_record(field) | record, f"{_describe(field)}\n{text}", as_json)


def remove(
    name: FieldName,
    with_records: Annotated[
        bool, typer.Option("--with-records", help="Also delete its findings, weather and scenes.")
    ] = False,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Forget a field.

    Example: cropscout field remove north
    """
    from edge.store import Store

    with Store(read_settings(config, state).state_dir) as store:
        store.fields.remove(name, with_records)
    show({"name": name, "removed": True}, f"Removed {name}.", as_json)


def _record(field: Field) -> dict[str, Any]:
    from edge.geo.boundary import area_ha

    return {
        "name": field.name,
        "area_ha": round(area_ha(field.boundary), 4),
        "crop": field.crop,
        "canopy_height_m": field.canopy_height_m,
        "no_fly_shapes": len(field.obstacles),
        "dem": str(field.dem) if field.dem else None,
    }


def _with_options(
    field: Field,
    canopy_height_m: float | None,
    dem: Path | None,
    no_fly: list[Path] | None,
    state_dir: Path,
) -> Field:
    from edge.geo.boundary import read_obstacles

    if canopy_height_m is not None:
        if not 0 <= canopy_height_m <= _MAX_CANOPY_M:
            raise UserError(
                f"--canopy-height-m cannot be {canopy_height_m:g}. Give metres, from 0 to "
                f"{_MAX_CANOPY_M:g}."
            )
        field = replace(field, canopy_height_m=canopy_height_m)
    if no_fly:
        shapes = (shape for path in no_fly for shape in read_obstacles(path, field.boundary))
        field = replace(field, obstacles=tuple(shapes))
    return replace(field, dem=_keep_dem(dem, field, state_dir / "dems")) if dem else field


def _keep_dem(path: Path, field: Field, folder: Path) -> Path:
    """Check a DEM, and keep the part round the field under a name that no other has."""
    from edge.geo.terrain import Dem

    dem = Dem.read(path, field)
    if dem.highest_m(field.boundary) is None:
        raise UserError(
            f"{path} has no heights for part of the field. Give a DEM that covers all of it, "
            "or fill its gaps with gdal_fillnodata."
        )
    data = dem.as_geotiff()
    kept = folder.absolute() / f"{hashlib.sha256(data).hexdigest()[:16]}.tif"
    try:
        folder.mkdir(exist_ok=True)
        kept.with_suffix(".part").write_bytes(data)
        return kept.with_suffix(".part").replace(kept)
    except OSError as error:
        raise UserError(
            f"Cannot copy {path} to {folder}: {error.strerror}. Make room, or check the folder."
        ) from error


def _show_saved(verb: str, field: Field, as_json: bool) -> None:
    from edge.geo.boundary import area_ha

    record = {"name": field.name, "area_ha": round(area_ha(field.boundary), 4)}
    show(record, f"{verb} {_describe(field)}", as_json)


def _describe(field: Field) -> str:
    from edge.geo.boundary import area_ha

    centre, hectares = field.boundary.centroid, area_ha(field.boundary)
    canopy_m = field.canopy_height_m
    return (
        f"{field.name}: {hectares:.2f} ha ({hectares * _ACRES_A_HECTARE:.1f} acres) of "
        f"{field.crop} at "
        f"{abs(centre.y):.5f} {'NS'[centre.y < 0]}, {abs(centre.x):.5f} {'EW'[centre.x < 0]}; "
        f"canopy {'height not set' if canopy_m is None else f'{canopy_m:g} m'}; "
        f"{len(field.obstacles)} no-fly shapes; {'a' if field.dem else 'no'} DEM"
    )
