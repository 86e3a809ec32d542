"""What a bundle says of each photo."""

from collections.abc import Sequence
from dataclasses import dataclass

from edge.vision.bundle import Bundle
from edge.vision.calls import Call, Odds, close_up_call
from edge.vision.images import Image
from edge.vision.manifest import NOT_DISEASES
from export.photos.photo import Photo


@dataclass(frozen=True)
class Answer:
    photo: Photo
    odds: Odds
    call: Call

    @classmethod
    def of(cls, bundle: Bundle, photo: Photo, rgb: Image) -> "Answer":
        odds = bundle.classify_close_up(rgb)
        return cls(photo, odds, close_up_call(odds, bundle.manifest))

    @property
    def truth(self) -> str:
        return self.photo.labels[0]

    @property
    def is_right(self) -> bool:
        """Under a coarse label, any disease that it may be is right."""
        return self.call.label in self.photo.labels

    @property
    def said(self) -> str:
        return self.truth if self.is_right else self.call.label

    @property
    def is_called_diseased(self) -> bool:
        return self.call.label not in NOT_DISEASES

    @property
    def is_right_about_disease(self) -> bool:
        return self.is_right if self.truth in NOT_DISEASES else self.is_called_diseased


def by_source(answers: Sequence[Answer]) -> dict[str, list[Answer]]:
    sources = dict.fromkeys(answer.photo.source for answer in answers)
    return {name: [each for each in answers if each.photo.source == name] for name in sources}
