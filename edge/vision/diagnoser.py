"""Diagnoses drone frames and close-ups with a crop's bundle."""

from __future__ import annotations

from edge.records import Box, Crop, Detection, Diagnosis
from edge.settings.station import Settings
from edge.vision.bundle import Bundle, open_bundle
from edge.vision.calls import Call, close_up_call
from edge.vision.cascade import Cascade
from edge.vision.images import Image
from edge.vision.manifest import HEALTHY, NOT_CROP, UNCERTAIN
from edge.vision.quality import frame_fault
from edge.vision.sensors import NO_SENSORS, Sensors
from edge.vision.severity import severity
from edge.vision.tiles import TILE_PX, cut, tile_boxes

_UNENLARGED_UP_TO = 1.5
"""Times the model's GSD. Training covers leaves that small, and enlarging would add only tiles."""
_LEAST_CROP_SHARE = 0.2


class Diagnoser:
    def __init__(self, bundle: Bundle, experimental: bool = False) -> None:
        self._bundle = bundle
        self.manifest = bundle.manifest
        self.model = bundle.model + ("+experimental" if experimental else "")
        self._coarsest_gsd_mm = {
            name: disease.coarsest_gsd_mm
            for name, disease in self.manifest.diseases.items()
            if experimental or name not in self.manifest.experimental
        }

    @classmethod
    def load(cls, crop: Crop, settings: Settings) -> Diagnoser:
        return cls(open_bundle(crop, settings), settings.vision.experimental)

    @property
    def backend(self) -> str:
        return self._bundle.stages["classifier"].graph.backend

    def resolves(self, gsd_mm: float) -> tuple[str, ...]:
        """The diseases that a frame of this GSD is assessed for."""
        return tuple(name for name, limit in self._coarsest_gsd_mm.items() if gsd_mm <= limit)

    def classify(self, rgb: Image, sensors: Sensors = NO_SENSORS) -> Call:
        """Names what a close-up shows."""
        return close_up_call(self._bundle.classify_close_up(rgb, sensors), self.manifest)

    def severity(self, rgb: Image, label: str) -> float | None:
        """The lesions' share of the leaf area in a close-up or a tile that was given this label."""
        disease = self.manifest.diseases.get(label)
        if label == NOT_CROP or (disease and not disease.has_lesions):
            return None
        mask = self._bundle.segment(rgb)
        return None if mask is None else severity(mask)

    def diagnose(
        self, rgb: Image, gsd_mm: float | None, sensors: Sensors = NO_SENSORS
    ) -> Diagnosis:
        if gsd_mm is None or not gsd_mm > 0 or not (assessed := self.resolves(gsd_mm)):
            return Diagnosis("cannot_tell", self._gsd_needed(gsd_mm))
        model_gsd_mm = self.manifest.gsd_mm
        tile_gsd_mm = min(max(gsd_mm, model_gsd_mm), _UNENLARGED_UP_TO * model_gsd_mm)
        side_px = round(TILE_PX * tile_gsd_mm / gsd_mm)
        height_px, width_px = rgb.shape[:2]
        if min(height_px, width_px) < side_px / 2:
            least_mm = TILE_PX * tile_gsd_mm / 2
            return Diagnosis("cannot_tell", f"the frame spans less than {least_mm:.0f} mm of crop")
        if fault := frame_fault(rgb, min(1.0, gsd_mm / model_gsd_mm)):
            return Diagnosis("cannot_tell", fault)
        return self._judge(rgb, tile_boxes(width_px, height_px, side_px), assessed, sensors)

    def _judge(
        self, rgb: Image, boxes: list[Box], assessed: tuple[str, ...], sensors: Sensors
    ) -> Diagnosis:
        cascade = Cascade(self._bundle, rgb, boxes, sensors)
        cascade.run(assessed)
        crop_tiles = cascade.screened_as(HEALTHY, *self.manifest.diseases)
        if detections := tuple(
            Detection(
                call.label,
                call.confidence,
                self.severity(cut(rgb, boxes[tile]), call.label),
                boxes[tile],
            )
            for tile, call in cascade.evidence.findings().items()
            if call.label in assessed and call.confidence
        ):
            share = min(1.0, cascade.diseased_tiles(self._coarsest_gsd_mm) / max(crop_tiles, 1))
            return Diagnosis("diseased", None, assessed, detections, share)
        if crop_tiles < _LEAST_CROP_SHARE * len(boxes):
            return Diagnosis("cannot_tell", f"no {self.manifest.crop} in view")
        if doubt := self._doubt(cascade, assessed, crop_tiles):
            return Diagnosis("cannot_tell", doubt)
        return Diagnosis("clear", None, assessed, (), 0.0)

    def _doubt(self, cascade: Cascade, assessed: tuple[str, ...], crop_tiles: int) -> str | None:
        """Why a frame with no finding still cannot be called clear."""
        evidence = cascade.evidence
        for name in evidence.found():
            if name not in self._coarsest_gsd_mm:
                return f"looks like {name}, which is experimental: check on foot"
            return f"looks like {name}, which needs {self._coarsest_gsd_mm[name]:g} mm/px or finer"
        diseases = self.manifest.diseases
        if any({name, *diseases[name].may_be}.intersection(assessed) for name in evidence.votes):
            return "some leaf looks diseased, but too little to name the disease"
        if cascade.unnamed_tiles >= evidence.tiles_needed:
            return "some leaves look diseased, but like no one disease"
        unsure = sum(call.label == UNCERTAIN for call in evidence.calls.values())
        mostly_unsure = unsure >= evidence.tiles_needed and unsure > len(evidence.calls) / 2
        if mostly_unsure or cascade.screened_as(UNCERTAIN) > crop_tiles:
            return "the leaves look neither healthy nor like a known disease"
        return None

    def _gsd_needed(self, gsd_mm: float | None) -> str:
        if not self._coarsest_gsd_mm:
            return "every disease in this bundle is experimental (see vision.experimental)"
        problem = f"{gsd_mm:.2f} mm/px is too coarse" if gsd_mm and gsd_mm > 0 else "unknown GSD"
        return f"{problem}: needs {max(self._coarsest_gsd_mm.values()):g} mm/px or finer"
