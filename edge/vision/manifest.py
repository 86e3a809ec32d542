"""What a bundle says about itself, in its manifest.json."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from edge.records import Crop
from edge.settings.section import Section

HEALTHY, NOT_CROP, UNCERTAIN = "healthy", "not_crop", "uncertain"
NOT_DISEASES = (HEALTHY, NOT_CROP, UNCERTAIN)

Share = Annotated[float, Field(ge=0, le=1)]
Label = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
Role = Literal["screener", "enhancement", "classifier", "segmenter"]


class Disease(Section):
    coarsest_gsd_mm: float = Field(gt=0)
    """Frames coarser than this are not assessed for the disease."""
    may_be: tuple[Label, ...] = ()
    """Makes this a coarse label, whose photos may show these named diseases."""
    has_lesions: bool = True
    """A disease that curls, wilts or yellows the leaf has no lesion area, and so no severity."""


class Thresholds(Section):
    suspicious: Share = 0.6
    """The screener's probability of disease from which a tile goes to the classifier."""
    faint: Share = 0.12
    """The same, for a tile beside one that the classifier has called diseased."""
    obvious: Share = 0.85
    """Once the classifier has found a disease, the screener alone may name it when this sure."""
    screener_weight: Share = 0.3
    """The screener's say in a close-up's call. The two networks err on different photos."""
    healthy_odds: float = Field(2.5, gt=0)
    """Multiplies the odds of healthy, which most crop is and most training photos are not."""
    named: Share = 0.5
    """A close-up is uncertain unless it is this likely to be diseased, healthy or not crop."""
    confirmed: Share = 0.7
    """The confidence from which a tile counts as evidence."""
    tiles: int = Field(3, ge=1)
    """Tiles that must agree before a frame is called diseased."""


class Backbone(Section):
    """Published weights, which the bundle names but does not hold."""

    repository: str = Field(pattern=r"^[\w.-]+/[\w.-]+$")
    sha256: str
    tensors: dict[str, str]
    """For each graph input that stands for a weight, its key in model.safetensors."""


class GraphFile(Section):
    sha256: str
    batch: int = Field(ge=1)
    reference: tuple[float, ...]
    """What training computed for the reference tile: logits, or mean levels of enhanced pixels."""
    temperature: float = Field(1.0, gt=0)
    """Logits are divided by this, so that confidence matches accuracy on the val photos."""
    backbone: Backbone | None = None
    reads_sensors: bool = False


class TrainingSource(Section):
    name: str
    credit: str
    licence: str
    train_photos: int
    val_photos: int


class Manifest(Section):
    format: Literal[1] = 1
    crop: Crop
    network: str
    enhancement: tuple[str, ...]
    classes: tuple[Label, ...]
    """In the order of the networks' logits."""
    diseases: dict[Label, Disease]
    experimental: tuple[Label, ...]
    """Diseases with too few val photos to measure."""
    gsd_mm: float = Field(gt=0)
    thresholds: Thresholds
    graphs: dict[Role, GraphFile]
    sources: tuple[TrainingSource, ...]

    @model_validator(mode="after")
    def _is_whole(self) -> "Manifest":
        if sorted(self.classes) != sorted([*NOT_DISEASES, *self.diseases]):
            raise ValueError(f"classes must be the diseases and {', '.join(NOT_DISEASES)}")
        if not {"screener", "enhancement", "classifier"} <= set(self.graphs):
            raise ValueError("graphs must hold a screener, an enhancement and a classifier")
        return self
