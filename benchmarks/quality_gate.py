"""The quality gate's rejection rates on real photos, as taken and degraded, and its speed.

python -m benchmarks.quality_gate IMAGES_DIR [SPLIT]
"""

import sys
import timeit
from pathlib import Path

import cv2
import numpy as np

from edge.vision.images import decode_image
from edge.vision.quality import frame_fault
from tests.support.degrade import defocus, expose, record, smear

random = np.random.default_rng(0)
DEGRADATIONS = {
    "As taken": lambda rgb: rgb,
    "Noise": lambda rgb: record(rgb, 6, 70),
    "Motion 3 px": lambda rgb: record(smear(rgb, 3, random.uniform(0, 180))),
    "1 stop under": lambda rgb: expose(rgb, -1),
    "Defocus 4 px": lambda rgb: record(defocus(rgb, 4)),
    "Defocus 6 px": lambda rgb: record(defocus(rgb, 6)),
    "Defocus 6 px, noise": lambda rgb: record(defocus(rgb, 6), 6, 70),
    "Motion 12 px": lambda rgb: record(smear(rgb, 12, random.uniform(0, 180))),
    "Motion 12 px, noise": lambda rgb: record(smear(rgb, 12, random.uniform(0, 180)), 6, 70),
    "5 stops under": lambda rgb: expose(rgb, -5),
    "3 stops over": lambda rgb: expose(rgb, 3),
}


def read_sets(images: Path, split: str) -> dict[str, list[np.ndarray]]:
    def read(pattern: str) -> list[np.ndarray]:
        return [decode_image(path.read_bytes()) for path in sorted(images.glob(pattern))[:90]]

    leaves = read(f"maize_plantvillage/{split}/healthy/*.jpg")
    rows = [np.hstack(leaves[start : start + 3]) for start in range(0, len(leaves) - 2, 3)]
    return {
        "Drone frames": read(f"*_frames/{split}/*/*.jpg"),
        "Maize tiles": read(f"uav_maize_tiles/{split}/*/*.jpg"),
        "Soil tiles": read(f"aerial_negatives_tiles/{split}/*/*.jpg"),
        "Leaf mosaics": [np.vstack(rows[at : at + 3]) for at in range(0, len(rows) - 2, 3)],
    }


def main(images: str, split: str = "val") -> None:
    cv2.setNumThreads(1)
    sets = read_sets(Path(images), split)
    print("| Rejected |", " | ".join(f"{name} ({len(sets[name])})" for name in sets), "|")
    for name, degrade in DEGRADATIONS.items():
        counts = [sum(bool(frame_fault(degrade(rgb))) for rgb in sets[kind]) for kind in sets]
        print(f"| {name} |", " | ".join(map(str, counts)), "|")

    frame = cv2.resize(sets["Drone frames"][-1], (4000, 3000))
    jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
    decode_s = min(timeit.repeat(lambda: decode_image(jpeg), number=1))
    for scale in (1, 0.5, 0.15):
        gate_s = min(timeit.repeat(lambda scale=scale: frame_fault(frame, scale), number=1))
        print(f"12 MP, scale {scale}: {gate_s * 1000:.0f} ms, {gate_s / decode_s:.2f} of decoding")


if __name__ == "__main__":
    main(*sys.argv[1:])
