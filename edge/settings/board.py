"""Settings of the computer that the station runs on."""

from pathlib import Path

from pydantic import Field

from edge.settings.section import Section, SettingsPath


class BoardSettings(Section):
    hot_c: float = Field(90, ge=40, le=120)
    """The chip temperature from which work is shed. 7 degrees above it, a survey is paused."""
    thermal_dir: SettingsPath = Path("/sys/class/thermal")
    """Where the kernel's thermal zones are, which a container may mount elsewhere."""
    set_clock: bool = False
    """With no network time, also move the system's clock forward to the aircraft's GPS time."""
