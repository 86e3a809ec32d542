"""What the cascade keeps of what the hybrid finds when it is run on every tile."""

from collections import Counter

from benchmarks.speed.frames import GSD_MM, Frames
from edge.settings.station import Settings
from edge.vision.bundle import open_bundle
from edge.vision.calls import tile_call
from edge.vision.diagnoser import Diagnoser
from edge.vision.evidence import Evidence
from edge.vision.images import decode_image
from edge.vision.tiles import TILE_PX, cut, tile_boxes


def compare(frames: Frames, size: str, load: str, seeds: range) -> Counter[str]:
    bundle = open_bundle("maize", Settings())
    manifest, counts = bundle.manifest, Counter()
    for seed in seeds:
        jpeg, is_diseased = frames.with_truth(size, load, seed)
        rgb = decode_image(jpeg)
        boxes = tile_boxes(*rgb.shape[1::-1], TILE_PX)
        evidence = Evidence(manifest.diseases, manifest.thresholds.tiles, len(boxes))
        for tile, box in enumerate(boxes):
            evidence.calls[tile] = tile_call(bundle.classify_tile(cut(rgb, box)), manifest)
        called = {boxes[t] for t, call in evidence.calls.items() if call.label in manifest.diseases}
        real = {(a, b, c, d) for a, b, c, d in called if is_diseased[b:d, a:c].any()}
        diagnosis = Diagnoser(bundle).diagnose(rgb, GSD_MM)
        named = {detection.disease for detection in diagnosis.detections}
        kept = {detection.box for detection in diagnosis.detections}
        truth = {frames.disease(seed)} if is_diseased.any() else set()
        counts.update(
            {
                diagnosis.verdict: 1,
                "frames named as on every tile": named == set(evidence.found()),
                "frames named truly": named == truth,
                "tiles": len(boxes),
                "found on diseased leaves": len(real),
                "of those, kept": len(real & kept),
                "found on healthy leaves": len(called - real),
                "of those false ones, kept": len(kept & (called - real)),
            }
        )
    return counts
