"""Settings that place a pixel on the ground: the lens, the mount and the shutter."""

from typing import Literal

from edge.settings.section import Section


class LensSettings(Section):
    pass


class GeotagSettings(Section):
    mount: Literal["gimbal", "servo", "fixed"] = "gimbal"
    """How the camera is held."""
    lens: LensSettings | None = None
    """The lens. It overrides what the camera reports."""
