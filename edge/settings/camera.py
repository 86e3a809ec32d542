"""Settings of the camera and of how its frames arrive."""

from edge.settings.section import Section


class CameraSettings(Section):
    pass
