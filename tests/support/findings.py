"""Observations at given metres east and north, for the store and what reads it."""

import io
from datetime import datetime, timedelta, timezone

import shapely
from PIL import Image

from edge.geo.local import LocalFrame
from edge.records import Detection, Diagnosis, Field, LatLon, Observation

SITE = LocalFrame(LatLon(41.5, -93.6))
MORNING = datetime(2026, 7, 14, 9, 30, tzinfo=timezone.utc)
NORTH_FIELD = Field("north", "maize", shapely.box(-93.61, 41.49, -93.59, 41.51))


def detection(x_m=0.0, y_m=0.0, **changes):
    lat, lon = SITE.to_latlon(x_m, y_m)
    values = {"disease": "common_rust", "confidence": 0.9, "severity": None, "lat": lat, "lon": lon}
    return Detection(**values | {"box": (0, 0, 8, 8), "error_m": 1.5, "area_m2": 0.25} | changes)


def frame(*detections, share=0.1, hours=0.0, **changes):
    verdict = "diseased" if detections else "clear"
    values = {
        "file": "a.jpg",
        "observed_at": MORNING + timedelta(hours=hours),
        "crop": "maize",
        "field": "north",
        "model": "maize-1",
        "diagnosis": Diagnosis(verdict, None, ("common_rust",), detections, share),
    }
    return Observation(**values | changes)


def jpeg(size=(64, 48), **options):
    encoded = io.BytesIO()
    Image.new("RGB", size, (0, 160, 0)).save(encoded, "JPEG", **options)
    return encoded.getvalue()
