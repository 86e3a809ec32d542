"""One picture to one observation. Frames in flight and photos from a card both come this way."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from edge.context.weather.recent import past, summarise
from edge.geo.lens import fit_lens
from edge.geo.projection import View, is_fix
from edge.geo.terrain import Surface
from edge.records import CameraPose, Diagnosis, Field, LatLon, Lens, Observation
from edge.store import Store
from edge.vision.diagnoser import Diagnoser
from edge.vision.images import Image, UnreadableImage, decode_image
from edge.vision.sensors import NO_SENSORS, Sensors

NO_POSE = "where the camera was or pointed is unknown: check the gimbal and geotag.mount"


def past_week(store: Store, field: Field | None, taken_at: datetime) -> Sensors:
    """The stored weather before a picture, for a classifier that reads it."""
    if field is None:
        return NO_SENSORS
    week = summarise(past(store, field.name, taken_at))
    return Sensors(week.temperature_c, week.humidity_pct, week.rain_mm)


def assess(
    name: str,
    image: bytes | Image,
    observed_at: datetime,
    *,
    diagnoser: Diagnoser,
    field: Field | None,
    lens: Lens | None,
    pose: CameraPose | None,
    surface: Surface | None,
    gsd_mm: float | None = None,
    likely_height_m: float | None = None,
    simulated: bool = False,
    sensors: Sensors = NO_SENSORS,
) -> Observation:
    """Diagnose a picture and place what was found. `gsd_mm` overrides the measured GSD.

    Without a lens, pose or surface that can be trusted, the findings stand and have no position.
    `likely_height_m` above the canopy then sets the scale, which is too unsure to call it clear.
    """
    observation = Observation(
        file=name,
        observed_at=observed_at,
        crop=diagnoser.manifest.crop,
        field=field.name if field else None,
        model=diagnoser.model,
        diagnosis=Diagnosis("unreadable"),
        camera=LatLon(*pose.position[:2]) if pose and is_fix(*pose.position[:2]) else None,
        simulated=simulated,
    )
    try:
        pixels = decode_image(image) if isinstance(image, bytes) else image
    except UnreadableImage as error:
        return replace(observation, diagnosis=Diagnosis("unreadable", str(error)))

    fitted = fit_lens(lens, pixels.shape[1], pixels.shape[0]) if lens else None
    view = View(fitted, pose, surface) if fitted and pose and surface else None
    if view is None or view.footprint is None:
        if gsd_mm is None and fitted and likely_height_m:
            guess = diagnoser.diagnose(pixels, 1000 * likely_height_m / fitted.fx_px, sensors)
            unsure = Diagnosis("cannot_tell", NO_POSE)
            return replace(observation, diagnosis=unsure if guess.verdict == "clear" else guess)
        return replace(
            observation, diagnosis=diagnoser.diagnose(pixels, gsd_mm, sensors), gsd_mm=gsd_mm
        )

    gsd_mm = gsd_mm or view.footprint.gsd_mm
    diagnosis = diagnoser.diagnose(pixels, gsd_mm, sensors)
    return replace(
        observation,
        diagnosis=replace(diagnosis, detections=tuple(map(view.geotag, diagnosis.detections))),
        centre=view.centre(),
        gsd_mm=gsd_mm,
        area_m2=view.footprint.area_m2,
    )
