"""A recipe for the segmenter."""

from typing import Literal

from pydantic import Field

from edge.settings.section import Section
from export.recipe import Schedule


class MaskSource(Section):
    kind: Literal["masked", "healthy", "diseased", "ground"]
    """Masked photos have drawn masks. The other kinds are labelled by colour."""
    photos: str
    """A pattern for their folders, under --data."""
    views: int = Field(ge=1)
    plain_background: bool = False
    """The diseased leaves lie on black, grey or white. Otherwise they fill the photo's middle."""


class SeverityRecipe(Section):
    seed: int = Field(0, ge=0)
    segmenter: Schedule
    sources: tuple[MaskSource, ...] = Field(min_length=1)
    val: tuple[str, ...] = Field(min_length=1)
    """Patterns for folders of masked photos, each scored on its own."""
