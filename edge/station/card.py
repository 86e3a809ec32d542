"""Analyses the photos of a camera card, and records what it finds."""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path

from edge.clock import utc_now
from edge.errors import UserError
from edge.frames.card.flight import LoggedFlight
from edge.frames.card.ground import Ground
from edge.frames.card.shot import Shot, read_shot
from edge.frames.card.tags import read_tags
from edge.geo.terrain import Surface
from edge.records import Diagnosis, Field, Observation, Verdict
from edge.settings.geotag import GeotagSettings
from edge.station.assess import assess, past_week
from edge.store import Store
from edge.vision.diagnoser import Diagnoser
from edge.vision.images import Image, UnreadableImage, decode_image

log = logging.getLogger(__name__)

MAX_FILE_MB = 300


@dataclass(frozen=True)
class _Loaded:
    data: bytes
    image: bytes | Image
    key: str
    shot: Shot
    surface: Surface | None
    taken_at: datetime


@dataclass(frozen=True)
class CardAnalysis:
    folder: Path
    diagnoser: Diagnoser
    store: Store
    settings: GeotagSettings
    field: Field | None = None
    gsd_mm: float | None = None
    flight: LoggedFlight | None = None

    def run(self, photos: list[Path]) -> Iterator[Observation]:
        """One observation a photo, each recorded before the next, so a stopped run loses none."""
        ground = Ground(self.field)
        with ThreadPoolExecutor(1, "card") as loader:  # Decodes one photo ahead of the model.
            ahead = loader.submit(self._load, photos[0], ground)
            for photo, following in zip(photos, [*photos[1:], None], strict=True):
                current = ahead
                if following:
                    ahead = loader.submit(self._load, following, ground)
                name = os.fsencode(photo.relative_to(self.folder)).decode(errors="replace")
                try:
                    observation = self._analyse(name, current.result())
                except UserError:
                    raise  # A full disk or a missing model fails every photo alike.
                except OSError as error:
                    observation = self._failed(name, "unreadable", error.strerror or str(error))
                except Exception as error:
                    log.debug("%s could not be analysed.", name, exc_info=True)
                    observation = self._failed(name, "cannot_tell", f"analysis failed ({error!r})")
                yield observation

    def _load(self, photo: Path, ground: Ground) -> _Loaded:
        status = photo.stat()
        if not photo.is_file() or status.st_size > MAX_FILE_MB * 1e6:
            raise OSError(f"not a plain file of at most {MAX_FILE_MB} MB")
        data = photo.read_bytes()
        shot = read_shot(read_tags(data), self.settings)
        if self.flight:
            shot = self.flight.apply(photo, shot)
        surface = ground.under(shot)
        key = self._key(data, shot, surface)
        image: bytes | Image = data
        if self.store.observation(key) is None:
            with suppress(UnreadableImage):  # assess() will say why.
                image = decode_image(data)
        taken_at = shot.taken_at or datetime.fromtimestamp(status.st_mtime, timezone.utc)
        return _Loaded(data, image, key, shot, surface, taken_at)

    def _key(self, data: bytes, shot: Shot, surface: Surface | None) -> str:
        """Differs when anything that the result depends on does."""
        inputs = (
            self.diagnoser.manifest.crop,
            self.diagnoser.model,
            (self.field.name, self.field.dem and self.field.dem.name) if self.field else None,
            self.gsd_mm,
            shot.lens,
            shot.pose,
            replace(surface, dem=None) if surface else None,
        )
        digest = hashlib.sha256(data)
        digest.update(repr(inputs).encode())
        return digest.hexdigest()

    def _analyse(self, name: str, loaded: _Loaded) -> Observation:
        if stored := self.store.observation(loaded.key):
            return replace(stored, file=name)
        observation = assess(
            name,
            loaded.image,
            loaded.taken_at,
            diagnoser=self.diagnoser,
            field=self.field,
            lens=loaded.shot.lens,
            pose=loaded.shot.pose,
            surface=loaded.surface,
            gsd_mm=self.gsd_mm,
            sensors=past_week(self.store, self.field, loaded.taken_at),
        )
        # Tags may give the camera's place without its angles.
        observation = replace(observation, camera=loaded.shot.camera)
        self.store.record(observation, photo=loaded.data, key=loaded.key)
        return observation

    def _failed(self, name: str, verdict: Verdict, reason: str) -> Observation:
        """Never recorded, so that the next run tries again."""
        return Observation(
            file=name,
            observed_at=utc_now(),
            crop=self.diagnoser.manifest.crop,
            field=self.field.name if self.field else None,
            model=self.diagnoser.model,
            diagnosis=Diagnosis(verdict, reason),
        )
