"""Which MQTT topics carry live weather."""

from __future__ import annotations

from pydantic import Field, model_validator

from edge.quantities import QUANTITIES, Name
from edge.settings.section import Section


class SensorValue(Section):
    key: str | None = None
    """Its key in a JSON payload, with dots between levels. Unset for a bare number."""
    unit: str | None = None
    """By default C, %, mm, m/s or W/m2."""


class SensorTopic(Section):
    topic: str = Field(pattern=r"^[^+#\x00]+$")
    """One topic on the station's broker, without wildcards."""
    fields: list[str] = Field([])
    """The fields that it speaks for. By default, all."""
    values: dict[Name, SensorValue] = Field(min_length=1)
    """What it carries. rain is since the last message, and rain_total is a running total."""

    @model_validator(mode="after")
    def _known_units(self) -> SensorTopic:
        for name, value in self.values.items():
            units = QUANTITIES[name].units
            if value.unit is not None and value.unit not in units:
                raise ValueError(f"the unit of {name} is one of {', '.join(units)}")
        return self


def refuse_two_gauges(topics: list[SensorTopic]) -> list[SensorTopic]:
    """Other quantities are averaged over sensors, but rain would add up."""
    gauges = [set(each.fields) for each in topics for name in each.values if "rain" in name]
    for index, fields in enumerate(gauges):
        if any(not fields or not other or fields & other for other in gauges[:index]):
            raise ValueError("two rain values serve one field; keep one, or list each's fields")
    return topics
