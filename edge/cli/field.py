"""cropscout field add, edit and list."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import Config, CropName, Json, State, parse_crop, read_settings, show
from edge.errors import UserError
from edge.records import Field

_MAX_CANOPY_M = 8.0

Canopy = Annotated[
    float | None,
    typer.Option("--canopy-height-m", metavar="H", help="The tallest of the crop, in metres."),
]
DemFile = Annotated[
    Path | None, typer.Option("--dem", metavar="TIF", help="A GeoTIFF of the ground's height.")
]
NoFly = Annotated[
    list[Path] | None,
    typer.Option("--no-fly", metavar="GEOJSON", help="Wires, pivots and trees. May be repeated."),
]


def add(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The boundary, as GeoJSON.")],
    name: Annotated[str, typer.Option(metavar="N", help="The field's name.")],
    crop: CropName,
    canopy_height_m: Canopy = None,
    dem: DemFile = None,
    no_fly: NoFly = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Add a field from its boundary.

    Example: cropscout field add north.geojson --name north --crop maize --canopy-height-m 2.2
    """
    from edge.geo.geojson import read_boundary
    from edge.store import Store

    state_dir = read_settings(config, state).state_dir
    field = Field(name, parse_crop(crop), read_boundary(file))
    with Store(state_dir) as store:
        field = _with_options(field, canopy_height_m, dem, no_fly, state_dir)
        store.fields.add(field)
    _show_saved("Added", field, as_json)


def edit(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The field's name.")],
    crop: Annotated[str | None, typer.Option("--crop", metavar="CROP", help="A new crop.")] = None,
    canopy_height_m: Canopy = None,
    dem: DemFile = None,
    no_fly: NoFly = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Change a field. What is not given stays; --no-fly replaces all of its no-fly shapes.

    Example: cropscout field edit north --canopy-height-m 2.6
    """
    from edge.store import Store

    if crop is None and canopy_height_m is None and dem is None and not no_fly:
        raise UserError("Nothing to change. Give --crop, --canopy-height-m, --dem or --no-fly.")
    state_dir = read_settings(config, state).state_dir
    with Store(state_dir) as store:
        field = store.fields.get(name)
        if crop is not None and parse_crop(crop) != field.crop:
            # Cotton's height would let the aircraft down into maize.
            field = replace(field, crop=parse_crop(crop), canopy_height_m=None)
        field = _with_options(field, canopy_height_m, dem, no_fly, state_dir)
        store.fields.update(field)
    _show_saved("Changed", field, as_json)


def list_fields(config: Config = None, state: State = None, as_json: Json = False) -> None:
    """List the fields.

    Example: cropscout field list
    """
    from edge.geo.geojson import area_ha
    from edge.store import Store

    with Store(read_settings(config, state).state_dir) as store:
        fields = store.fields.all()
    for field in fields:
        record = {
            "name": field.name,
            "area_ha": round(area_ha(field.boundary), 4),
            "crop": field.crop,
            "canopy_height_m": field.canopy_height_m,
            "no_fly_shapes": len(field.obstacles),
            "dem": str(field.dem) if field.dem else None,
        }
        show(record, _describe(field), as_json)
    if not fields and not as_json:
        print("No fields yet. Add one with 'cropscout field add'.")


def _with_options(
    field: Field,
    canopy_height_m: float | None,
    dem: Path | None,
    no_fly: list[Path] | None,
    state_dir: Path,
) -> Field:
    from edge.geo.geojson import read_obstacles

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
    from edge.geo.geojson import area_ha

    record = {"name": field.name, "area_ha": round(area_ha(field.boundary), 4)}
    show(record, f"{verb} {_describe(field)}", as_json)


def _describe(field: Field) -> str:
    from edge.geo.geojson import area_ha

    centre = field.boundary.centroid
    canopy_m = field.canopy_height_m
    return (
        f"{field.name}: {area_ha(field.boundary):.2f} ha of {field.crop} at "
        f"{abs(centre.y):.5f} {'NS'[centre.y < 0]}, {abs(centre.x):.5f} {'EW'[centre.x < 0]}; "
        f"canopy {'height not set' if canopy_m is None else f'{canopy_m:g} m'}; "
        f"{len(field.obstacles)} no-fly shapes; {'a' if field.dem else 'no'} DEM"
    )
