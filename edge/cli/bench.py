"""`cropscout bench`."""

import math
import resource
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import Config, CropName, Json, State, parse_crop, read_settings, show
from edge.errors import UserError

_MOST_SECONDS = 600
_PAINTED_PX = (4000, 3000)


def bench(
    crop: CropName = "maize",
    photo: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A drone photo; by default painted leaves.")
    ] = None,
    gsd_mm: Annotated[
        float | None, typer.Option(metavar="X", help="The photo's mm/px; by default the model's.")
    ] = None,
    seconds: Annotated[float, typer.Option(metavar="S", help="How long to run each stage.")] = 2.0,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Time each stage of diagnosis on this computer.

    Example: cropscout bench --crop maize --photo DJI_0042.JPG --gsd-mm 0.4
    """
    from edge.sim.leaves import LEAF_PIXEL_M
    from edge.sim.sample import painted_photo
    from edge.station import board
    from edge.vision.bench import time_stages
    from edge.vision.images import UnreadableImage

    if not 0 <= seconds <= _MOST_SECONDS:
        raise UserError(f"--seconds must be from 0 to {_MOST_SECONDS}.")
    if gsd_mm is not None and not 0 < gsd_mm < math.inf:
        raise UserError("--gsd-mm must be above 0. Give the millimetres of crop in one pixel.")
    settings, name = read_settings(config, state), parse_crop(crop)
    encoded = _read(photo) if photo else painted_photo(name, *_PAINTED_PX)
    gsd_mm = gsd_mm or (None if photo else 1000 * LEAF_PIXEL_M)
    try:
        for timing in time_stages(name, settings, encoded, gsd_mm, seconds):
            tile = f"{timing.tile_ms:.2f} ms a tile on" if timing.tile_ms else None
            notes = filter(None, [tile, timing.backend, timing.precision, timing.detail])
            figures = f"{timing.median_ms:>9.1f} ms, 95% within {timing.p95_ms:>8.1f}"
            show(asdict(timing), f"{timing.stage:<12}{figures}  {' '.join(notes)}", as_json)
    except UnreadableImage as error:
        raise UserError(f"Cannot read {photo}: {error}. Give a JPEG from the camera.") from error
    facts = {
        "power_mode": board.power_mode(),
        "temperature_c": board.temperature_c(settings.board.thermal_dir),
        "peak_memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 1_000_000,
    }
    known = [f"{key.replace('_', ' ')} {value}" for key, value in facts.items() if value]
    show({"stage": "board", **facts}, f"{'board':<12}{', '.join(known)}", as_json)


def _read(photo: Path) -> bytes:
    try:
        return photo.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {photo}: {error.strerror}. Check the path.") from error
