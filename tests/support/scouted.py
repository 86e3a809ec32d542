"""A field, and frames placed in it by metres from its middle."""

from datetime import datetime, timezone

import shapely

from edge.geo.local import LocalFrame
from edge.records import Detection, Diagnosis, Field, LatLon, Observation

BLIGHT, RUST = "northern_leaf_blight", "common_rust"
NOON = datetime(2026, 7, 14, 12, tzinfo=timezone.utc)
FRAME = LocalFrame(LatLon(42.0, -93.6))
FIELD = Field("north", "maize", FRAME.shape_to_lonlat(shapely.box(-99, -59, 99, 59)))
CLEAR = Diagnosis("clear", assessed=(BLIGHT, RUST))
BLURRED = Diagnosis("cannot_tell", "blurred")


def diseased(disease=BLIGHT, severity=None, share=0.25):
    detection = Detection(disease, 0.97, severity, (0, 0, 10, 10))
    return Diagnosis("diseased", None, (BLIGHT, RUST), (detection,), share)


def frame_at(xy, diagnosis, at=NOON, **more):
    centre = xy and FRAME.to_latlon(*xy)
    return Observation("a.jpg", at, "maize", "north", "test", diagnosis, centre, centre, **more)
