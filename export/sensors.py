"""Gives views the weather in which their photos were taken, from a table beside the photos."""

import csv
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from edge.errors import UserError
from edge.vision.sensors import NO_SENSORS, Sensors
from export.photos.photo import Photo
from export.shards import Shard
from export.views.composer import one_of

_RANGES = {"temperature_c": (-20, 50), "humidity_pct": (1, 100), "rain_mm": (0, 2000)}


def read_sensors(path: Path, photos: Sequence[Photo]) -> dict[Path, Sensors]:
    """Each row names a photo, relative to the table's folder. An empty cell is unknown."""
    try:
        lines = path.read_text("utf-8-sig").strip().splitlines()
    except (OSError, UnicodeError) as error:
        raise UserError(f"Cannot read {path} ({error}). Give a UTF-8 CSV file.") from error
    separator = max(",;\t", key="".join(lines[:1]).count)
    header, *rows = list(csv.reader(lines, delimiter=separator)) or [[]]
    names = [name.strip().lower() for name in header]
    if "file" not in names or not set(names) - {"file"} or set(names) - {"file", "", *_RANGES}:
        raise UserError(f"{path} must have the column file, and any of {', '.join(_RANGES)}.")
    readings = {}
    for number, row in enumerate(rows, 2):
        cells = {name: cell.strip() for name, cell in zip(names, row, strict=False) if name}
        if any(cells.values()):
            where = f"{path}, line {number}"
            photo = path.parent / cells.pop("file", "").replace("\\", "/")
            if not photo.is_file() or len(row) > len(names):
                raise UserError(f"{where}: {photo} is missing, or the row has too many cells.")
            values = {name: _number(name, cell, where) for name, cell in cells.items() if cell}
            readings[photo.resolve()] = Sensors(**values)
    return {photo.path: readings.get(photo.path.resolve(), NO_SENSORS) for photo in photos}


def _number(name: str, cell: str, where: str) -> float:
    least, most = _RANGES[name]
    with suppress(ValueError):
        if least <= (value := float(cell.replace(",", "."))) <= most:
            return value
    raise UserError(f"{where}: {name} must be a number from {least} to {most}, not '{cell}'.")


def training_with_sensors(
    shards: Sequence[Shard], photos: Sequence[Photo], readings: Mapping[Path, Sensors]
) -> list[Shard]:
    """A view is composed from several photos, so it takes the weather of any with its label."""
    by_label = defaultdict(list)
    for photo in photos:
        by_label[photo.labels[0]].append(readings[photo.path])

    def drawn(shard: Shard) -> tuple[Sensors, ...]:
        random = np.random.default_rng(zlib.crc32(shard.folder.name.encode()))
        labels = [shard.classes[own] for own in shard.targets().argmax(axis=1)]
        return tuple(one_of(by_label[label] or [NO_SENSORS], random) for label in labels)

    return [replace(shard, sensors=drawn(shard)) for shard in shards]


def val_with_sensors(
    shards: Sequence[Shard], photos: Sequence[Photo], readings: Mapping[Path, Sensors]
) -> list[Shard]:
    views_each = sum(shard.size for shard in shards) // len(photos)
    in_order = (readings[photo.path] for photo in photos for _ in range(views_each))
    return [replace(shard, sensors=tuple(islice(in_order, shard.size))) for shard in shards]
