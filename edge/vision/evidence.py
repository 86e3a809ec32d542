"""Weighs a frame's tiles together, so that one odd tile or leaf names no disease."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from edge.vision.calls import Call
from edge.vision.manifest import NOT_DISEASES, Disease

LEAST_SHARE = 0.3
"""Of the diseased tiles. A rarer name among them is more likely a misnaming than a disease."""
_COARSE_FRAME_SHARE = 0.04
"""Of all tiles. Most false calls on healthy leaves are coarse labels, whose photos are noisy."""


@dataclass
class Evidence:
    """What the classifier said of the suspicious tiles that it has seen so far."""

    diseases: Mapping[str, Disease]
    tiles_needed: int
    frame_tiles: int
    calls: dict[int, Call] = field(default_factory=dict)

    @property
    def votes(self) -> Counter[str]:
        return Counter(c.label for c in self.calls.values() if c.label not in NOT_DISEASES)

    def found(self) -> list[str]:
        """The diseases that enough tiles agree on, commonest first."""
        votes = self.votes
        common = [
            name for name, count in votes.most_common() if count >= LEAST_SHARE * votes.total()
        ]
        named = [name for name in common if not self.diseases[name].may_be]
        if named and votes[named[0]] >= self.tiles_needed:
            # One misnamed leaf can fill as many tiles as the first disease needs.
            return [named[0], *(name for name in named[1:] if votes[name] >= 2 * self.tiles_needed)]
        many = max(2 * self.tiles_needed, _COARSE_FRAME_SHARE * self.frame_tiles)
        return [name for name in common[:1] if votes[name] >= min(many, self.frame_tiles)]

    def findings(self) -> dict[int, Call]:
        """The tiles of each disease found. Lesions under a rarer name go to the first."""
        votes, found, findings = self.votes, self.found(), {}
        with_lesions = [name for name in found if self.diseases[name].has_lesions]
        for tile, call in self.calls.items():
            is_lesion = call.label in votes and self.diseases[call.label].has_lesions
            if call.label in found:
                findings[tile] = call
            elif with_lesions and is_lesion and call.confidence:
                first = with_lesions[0]
                findings[tile] = Call(first, call.confidence * votes[first] / votes.total())
        return findings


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
        # Two names may be a few misnamed leaves, which a larger sample will show.
        names = len(evidence.found())
        if names and len(evidence.calls) >= enough_tiles * (1 if names == 1 else 3):
            return
        evidence.calls[tile] = classify(tile)
