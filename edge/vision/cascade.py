"""Screens every tile of a frame, and sends the few that matter to the classifier."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from edge.records import Box
from edge.vision.bundle import Bundle, Probabilities
from edge.vision.calls import Call, tile_call
from edge.vision.evidence import Evidence, confirm
from edge.vision.images import Image
from edge.vision.manifest import UNCERTAIN
from edge.vision.sensors import Sensors
from edge.vision.tiles import cut, touching

_CLASSIFIED_SHARE, _LEAST_CLASSIFIED = 0.1, 16
"""Once a disease is found, this many tiles are enough to place and measure it."""
_TILES_AT_ONCE = 64


class Cascade:
    def __init__(self, bundle: Bundle, rgb: Image, boxes: list[Box], sensors: Sensors) -> None:
        self._bundle, self._rgb, self._boxes, self._sensors = bundle, rgb, boxes, sensors
        self._manifest = manifest = bundle.manifest
        runs = (boxes[at:][:_TILES_AT_ONCE] for at in range(0, len(boxes), _TILES_AT_ONCE))
        self._screened = np.concatenate(
            [bundle.screen(np.stack([cut(rgb, box) for box in run])) for run in runs]
        )
        self._suspicion = self._total(manifest.diseases)
        self._suspicious = self._suspicion >= manifest.thresholds.suspicious
        needed = min(manifest.thresholds.tiles, len(boxes))
        self.evidence = Evidence(manifest.diseases, needed, len(boxes))
        self.unnamed_tiles = 0
        """Surely diseased, but split between names."""

    def run(self, assessed: Collection[str]) -> None:
        enough = max(_LEAST_CLASSIFIED, round(_CLASSIFIED_SHARE * len(self._boxes)))
        confirm(self.evidence, self._by_guess(self._suspicious), self._classify, enough)
        # A leaf's edge in the next tile is faint to the screener, and plain to the classifier.
        diseased = [tile for tile, call in self.evidence.calls.items() if call.label in assessed]
        faint = ~self._suspicious & (self._suspicion >= self._manifest.thresholds.faint)
        beside = self._by_guess(faint & touching(self._boxes, diseased))
        confirm(self.evidence, beside, self._classify, enough)

    def screened_as(self, *labels: str) -> int:
        """How many tiles the screener takes for one of these."""
        return int((self._total(labels) > 0.5).sum())

    def diseased_tiles(self, diseases: Iterable[str]) -> float:
        """Suspicious tiles that were not classified are taken to be like those that were."""
        votes, classified = self.evidence.votes, len(self.evidence.calls)
        scale = max(1.0, int(self._suspicious.sum()) / classified)
        return scale * sum(votes[name] for name in diseases)

    def _classify(self, tile: int) -> Call:
        manifest, screened = self._manifest, self._screened[tile]
        guess = manifest.classes[screened.argmax()]
        if screened.max() >= manifest.thresholds.obvious and guess in self.evidence.found():
            return Call(guess, float(screened.max()))
        odds = self._bundle.classify_tile(cut(self._rgb, self._boxes[tile]), self._sensors)
        call = tile_call(odds, manifest)
        is_diseased = sum(odds[name] for name in manifest.diseases) >= manifest.thresholds.confirmed
        self.unnamed_tiles += is_diseased and call.label == UNCERTAIN
        return call

    def _by_guess(self, chosen: NDArray[np.bool_]) -> dict[str, list[int]]:
        """The chosen tiles, strongest first, under the disease that the screener guesses."""
        names = list(self._manifest.diseases)
        scores = self._screened[:, [self._manifest.classes.index(name) for name in names]]
        tiles = defaultdict(list)
        for tile in sorted(np.flatnonzero(chosen).tolist(), key=lambda at: -self._suspicion[at]):
            tiles[names[scores[tile].argmax()]].append(tile)
        return tiles

    def _total(self, labels: Iterable[str]) -> Probabilities:
        chosen = np.isin(self._manifest.classes, list(labels))
        return np.asarray(self._screened[:, chosen].sum(axis=1))
