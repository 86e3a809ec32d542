"""What the cascade keeps of what the hybrid finds when it is run on every tile."""

from collections import Counter
from collections.abc import Sequence

from benchmarks.speed.frames import GSD_MM
from edge.settings.station import Settings
from edge.vision.bundle import open_bundle
from edge.vision.calls import tile_call
from edge.vision.diagnoser import Diagnoser
from edge.vision.evidence import Evidence
from edge.vision.images import decode_image
from edge.vision.tiles import TILE_PX, cut, tile_boxes


def compare(jpegs: Sequence[bytes], truths: Sequence[str | None]) -> Counter[str]:
    bundle = open_bundle("maize", Settings())
    manifest, counts = bundle.manifest, Counter()
    for jpeg, truth in zip(jpegs, truths, strict=True):
        rgb = decode_image(jpeg)
        boxes = tile_boxes(*rgb.shape[1::-1], TILE_PX)
        calls = [tile_call(bundle.classify_tile(cut(rgb, box)), manifest) for box in boxes]
        found = Evidence(
            manifest.diseases, manifest.thresholds.tiles, dict(enumerate(calls))
        ).found()
        wanted = {box for box, call in zip(boxes, calls, strict=True) if call.label in found}
        diagnosis = Diagnoser(bundle).diagnose(rgb, GSD_MM)
        named = {detection.disease for detection in diagnosis.detections}
        counts.update(
            {
                "frames": 1,
                diagnosis.verdict: 1,
                "same diseases as on every tile": named == set(found),
                "true diseases": named == ({truth} if truth else set()),
                "tiles": len(boxes),
                "diseased tiles": len(wanted),
                "kept": len(wanted & {detection.box for detection in diagnosis.detections}),
            }
        )
    return counts
