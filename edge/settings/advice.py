"""Settings of risk and advice."""

from pydantic import Field

from edge.records import Crop
from edge.settings.section import Section, SettingsPath


class AdviceSettings(Section):
    profiles: dict[Crop, SettingsPath] = Field({})
    """An edited crop profile in place of the shipped one."""
    risk_models: list[SettingsPath] = Field([])
    """Folders that 'cropscout-train risk' wrote."""
    recommender: SettingsPath | None = None
    """A graph that 'cropscout-train recommender' wrote, in place of the shipped one."""
