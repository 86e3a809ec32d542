"""A recipe: the networks to train, the labels, and where the photos are."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationInfo, model_validator

from edge.records import Crop
from edge.settings.loading import load_yaml
from edge.settings.section import Section
from edge.vision.manifest import NOT_DISEASES, Disease, Label, Share, Thresholds
from export.enhancement import FILTERS
from export.networks import NETWORKS


class Schedule(Section):
    epochs: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    batch_size: int = Field(32, ge=1)
    dropout: Share = 0.1


class Training(Schedule):
    network: str
    """A name in export.networks.NETWORKS."""


class Committee(Section):
    method: Literal["voting", "stacking"]
    partners: tuple[Training, ...] = Field(min_length=1)
    """The networks that join the classifier."""


class Source(Section):
    name: str = Field(pattern=r"^[\w.-]+$")
    kind: Literal["close_up", "aerial", "painted", "everyday"] = "close_up"
    """Aerial pictures are only cropped. Painted leaves and everyday things need no folder."""
    folder: str | None = None
    """Under --data, by default the name. `.` is the data folder itself."""
    views: int = Field(ge=1)
    """Augmented views drawn from it. This, not its size, is the source's weight."""
    canopy_share: Share = 0.4
    """Share of its views that are laid among other leaves, as a drone's tile would be."""
    plain_background: bool = False
    """The leaves lie on black, grey or white, which is cut away and replaced."""
    leaf_mm: float = Field(80, gt=0)
    """The width assumed for a leaf, which sets the photos' scale in `evaluate`."""
    leaf_share: float = Field(0.8, gt=0, le=1)
    """How much of a photo's shorter side that width spans."""
    labels: dict[str, tuple[Label, ...]] = {}  # noqa: RUF012
    """For a class folder, or `*` for all, the labels that would be right. None leaves it out."""
    credit: str = "not stated"
    licence: str = "not stated"


class _WholeRecipe(Section):
    crop: Crop
    seed: int = Field(0, ge=0)
    gsd_mm: float = Field(0.4, gt=0)
    """A tile is 224 px of this size, and a close-up is taken to be about as wide."""
    enhancement: tuple[str, ...] = ("adaptive_median", "clahe")
    """Names in export.enhancement.FILTERS, in order."""
    classifier: Training
    ensemble: Committee | None = None
    screener: Training
    screener_views: int = Field(1, ge=1)
    """A view costs the screener little, so it may see this many times each source's views."""
    sensors: str | None = None
    """A CSV file under --data, with the weather for each photo."""
    diseases: dict[Label, Disease] = Field(min_length=1)
    thresholds: Thresholds = Thresholds()
    sources: tuple[Source, ...] = Field(min_length=1)

    @property
    def classes(self) -> tuple[str, ...]:
        return (*NOT_DISEASES, *self.diseases)

    @property
    def folders(self) -> list[Source]:
        return [source for source in self.sources if source.kind in ("close_up", "aerial")]

    @property
    def members(self) -> tuple[Training, ...]:
        return (self.classifier, *(self.ensemble.partners if self.ensemble else ()))

    @model_validator(mode="after")
    def _names_are_known(self) -> "_WholeRecipe":
        labels = [name for each in self.sources for names in each.labels.values() for name in names]
        members = [name for disease in self.diseases.values() for name in disease.may_be]
        for kind, names, known in [
            ("network", [each.network for each in (*self.members, self.screener)], list(NETWORKS)),
            ("filter", list(self.enhancement), list(FILTERS)),
            ("label", labels, list(self.classes)),
            ("disease", members, list(self.diseases)),
        ]:
            for name in names:
                if name not in known:
                    raise ValueError(f"unknown {kind} '{name}'. Choose from {', '.join(known)}")
        if not self.folders:
            raise ValueError("no source is a folder of photos")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError(f"{', '.join(NOT_DISEASES)} cannot be diseases")
        if len({source.name for source in self.sources}) < len(self.sources):
            raise ValueError("two sources have the same name")
        in_company = [self.screener, *(self.members if self.ensemble else ())]
        if any(NETWORKS[each.network].reads_sensors for each in in_company):
            raise ValueError("a network that reads sensors can only be the classifier, on its own")
        if self.sensors and not NETWORKS[self.classifier.network].reads_sensors:
            raise ValueError(f"{self.classifier.network} reads no sensors. Use the fusion network")
        return self


class Recipe(_WholeRecipe):
    """With `base: FILE`, each key that it leaves out comes from that recipe, which has no base."""

    @model_validator(mode="before")
    @classmethod
    def _on_its_base(cls, values: Any, info: ValidationInfo) -> Any:
        if not isinstance(values, dict) or "base" not in values:
            return values
        path = (info.context or {}).get("folder", Path()) / str(values["base"])
        own = {key: value for key, value in values.items() if key != "base"}
        return {**dict(load_yaml(path, _WholeRecipe)), **own}
