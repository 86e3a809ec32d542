"""A recipe: the networks to train, the labels, and where the photos are."""

from typing import Literal

from pydantic import Field, model_validator

from edge.records import Crop
from edge.settings.section import Section
from edge.vision.manifest import NOT_DISEASES, Disease, Label, Share, Thresholds
from export.enhancement import FILTERS
from export.networks import NETWORKS


class Training(Section):
    network: str
    """A name in export.networks.NETWORKS."""
    epochs: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    batch_size: int = Field(32, ge=1)
    dropout: Share = 0.1


class Source(Section):
    name: str = Field(pattern=r"^[\w.-]+$")
    kind: Literal["close_up", "aerial", "painted"] = "close_up"
    """Aerial pictures are only cropped. Painted leaves are the simulator's, and need no folder."""
    folder: str | None = None
    """Under --data, by default the name. `.` is the data folder itself."""
    views: int = Field(ge=1)
    """Augmented views drawn from it. This, not its size, is the source's weight."""
    canopy_share: Share = 0.4
    """Share of its views that are laid among other leaves, as a drone's tile would be."""
    plain_background: bool = False
    """The leaves lie on black, grey or white, which is cut away and replaced."""
    labels: dict[str, tuple[Label, ...]] = {}  # noqa: RUF012
    """For a class folder, or `*` for all, the labels that would be right. None leaves it out."""
    credit: str = "not stated"
    licence: str = "not stated"


class Recipe(Section):
    crop: Crop
    seed: int = Field(0, ge=0)
    gsd_mm: float = Field(0.4, gt=0)
    """A tile is 224 px of this size, and a close-up is taken to be about as wide."""
    enhancement: tuple[str, ...] = ("adaptive_median", "clahe")
    """Names in export.enhancement.FILTERS, in order."""
    classifier: Training
    screener: Training
    diseases: dict[Label, Disease] = Field(min_length=1)
    thresholds: Thresholds = Thresholds()
    sources: tuple[Source, ...] = Field(min_length=1)

    @property
    def classes(self) -> tuple[str, ...]:
        return (*NOT_DISEASES, *self.diseases)

    @model_validator(mode="after")
    def _names_are_known(self) -> "Recipe":
        labels = [name for each in self.sources for names in each.labels.values() for name in names]
        members = [name for disease in self.diseases.values() for name in disease.may_be]
        for kind, names, known in [
            ("network", [self.classifier.network, self.screener.network], list(NETWORKS)),
            ("filter", list(self.enhancement), list(FILTERS)),
            ("label", labels, list(self.classes)),
            ("disease", members, list(self.diseases)),
        ]:
            for name in names:
                if name not in known:
                    raise ValueError(f"unknown {kind} '{name}'. Choose from {', '.join(known)}")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError(f"{', '.join(NOT_DISEASES)} cannot be diseases")
        if len({source.name for source in self.sources}) < len(self.sources):
            raise ValueError("two sources have the same name")
        return self
