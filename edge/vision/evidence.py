"""Weighs a frame's tiles together, so that one odd tile names no disease."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from edge.vision.calls import Call
from edge.vision.manifest import NOT_DISEASES, Disease

LEAST_SHARE = 0.4
"""Of the diseased tiles. A rarer name among them is more likely a misnaming than a disease."""


@dataclass
class Evidence:
    """What the classifier said of the suspicious tiles that it has seen so far."""

    diseases: Mapping[str, Disease]
    tiles_needed: int
    calls: dict[int, Call] = field(default_factory=dict)

    @property
    def votes(self) -> Counter[str]:
        return Counter(c.label for c in self.calls.values() if c.label not in NOT_DISEASES)

    def found(self) -> list[str]:
        """The diseases that enough tiles agree on."""
        votes = self.votes
        enough = max(self.tiles_needed, LEAST_SHARE * votes.total())
        names = [name for name, count in votes.most_common() if count >= enough]
        # Tiles that say "some blight" beside tiles that say which one are the same finding.
        return [name for name in names if not set(self.diseases[name].may_be) & set(names)]


def confirm(
    evidence: Evidence,
    suspects: Mapping[str, Sequence[int]],
    classify: Callable[[int], Call],
    enough_tiles: int,
) -> None:
    """Classifies suspicious tiles, listed strongest first under the screener's guess.

    The guesses get turns in proportion to their tiles, so the sample is fair to a second disease.
    Tiles are left out only once a disease is found: one that was not seen is never healthy.
    """
    turns = sorted(
        ((rank + 0.5) / len(tiles), tile)
        for tiles in suspects.values()
        for rank, tile in enumerate(tiles)
    )
    for _, tile in turns:
        if len(evidence.calls) >= enough_tiles and evidence.found():
            return
        evidence.calls[tile] = classify(tile)
