"""The camera on its mount: where it points, its lens, and its address."""

import logging
import math
from contextlib import ExitStack

from edge.frames.feed import CaptureError, NotOfferedError
from edge.geo.lens import lens_from_fov, lens_from_sensor, lens_from_settings, zoomed
from edge.link.camera import Camera
from edge.link.connection import Link
from edge.link.gimbal import Gimbal
from edge.link.mavlink import Message
from edge.records import Lens
from edge.settings.station import Settings

log = logging.getLogger(__name__)

# A servo mount reports its angle to the airframe, which leans into the wind.
_DOWN_TOLERANCE_DEG = {"gimbal": 5.0, "servo": 30.0}


class Payload:
    def __init__(self, link: Link, settings: Settings, resources: ExitStack) -> None:
        self.link = link
        self.settings = settings.camera
        self.camera = Camera(link)
        self._stated_lens = settings.geotag.lens
        tolerance_deg = _DOWN_TOLERANCE_DEG.get(settings.geotag.mount)
        self._gimbal = Gimbal(link, resources, tolerance_deg) if tolerance_deg else None
        self._zoom_reached: bool | None = None
        self._widest: Lens | None = None
        self._zoomed: Lens | None = None

    def aim(self) -> None:
        if self._gimbal:
            self._gimbal.point_down()
        if self.settings.zoom_percent is None:
            self.camera.refresh_information()
        else:
            self._zoom(self.settings.zoom_percent)
        if self.settings.autofocus:
            self.camera.focus()

    def require_down(self) -> None:
        if self._gimbal and (off_deg := self._gimbal.wait_until_down()):
            raise CaptureError(
                f"the gimbal stays {off_deg:.0f} degrees from straight down; "
                "check that the pilot's controller is not holding it"
            )

    def host(self) -> str:
        address = None if self.settings.host else self.camera.find()
        host = self.link.host_of(address) if address else self.settings.host
        if host is None:
            raise NotOfferedError("the camera's IP address is unknown; set camera.host")
        return host

    def lens(self, of_stream: Lens | None = None) -> Lens | None:
        """The lens at the zoom that we set. A stream's own stands in for the camera's report."""
        if self._stated_lens:
            lens: Lens | None = lens_from_settings(self._stated_lens)
        else:
            lens = of_stream or self._widest or _reported_lens(self.camera.information())
        if self._zoom_reached is None:
            return lens
        if lens is None or not self._zoom_reached:
            return None
        if self.settings.zoom_percent == 0:
            return lens
        if self.settings.zoom_factor:
            return zoomed(lens, self.settings.zoom_factor)
        if self._zoomed is None:
            return None
        return zoomed(lens, self._zoomed.fx_px / self._zoomed.width_px * lens.width_px / lens.fx_px)

    def zoom_once(self) -> None:
        if self._zoom_reached is None and self.settings.zoom_percent is not None:
            self._zoom(self.settings.zoom_percent)

    def _present_lens(self) -> Lens | None:
        self.camera.refresh_information()
        return _reported_lens(self.camera.information())

    def _zoom(self, percent: float) -> None:
        if self.camera.find() is None:
            return
        # Only by comparing with the widest can we tell whether a report follows the zoom.
        if not self._zoom_reached and self.camera.zoom(0):
            self._widest = self._present_lens()
        reached = self.camera.zoom(percent)
        needs_report = reached and percent > 0 and not self.settings.zoom_factor
        if needs_report:
            present = self._present_lens()
            if present and self._widest and present.fx_px > self._widest.fx_px:
                self._zoomed = present
            elif hfov_deg := self.camera.present_hfov_deg():
                self._zoomed = lens_from_fov(hfov_deg, 1, 1)
        if reached != self._zoom_reached:
            if not reached:
                log.warning(
                    "The camera did not zoom to camera.zoom_percent, so its frames cannot be "
                    "placed. Remove that setting if the lens is fixed."
                )
            elif needs_report and self._zoomed is None:
                log.warning(
                    "The camera does not report its zoomed field of view, so its frames cannot "
                    "be placed. Set camera.zoom_factor."
                )
        self._zoom_reached = reached


def _reported_lens(information: Message | None) -> Lens | None:
    if information is None:
        return None
    focal_mm, width_mm = information.focal_length, information.sensor_size_h
    size = information.resolution_h, information.resolution_v
    if not all(0 < value < math.inf for value in (focal_mm, width_mm, *size)):
        return None
    # The A8 mini's drivers give its 35 mm equivalent beside the true sensor: four times too long.
    if bytes(information.vendor_name).upper().startswith(b"SIYI") and round(focal_mm) == 21:
        return None
    return lens_from_sensor(focal_mm, width_mm, *size)
