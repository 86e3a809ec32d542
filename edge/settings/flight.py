"""The limits that every flight command must keep, and how a survey is flown."""

from typing import Literal

from pydantic import Field, model_validator

from edge.settings.section import Section

PolicyName = Literal["dqn", "greedy", "grid_then_greedy", "rows", "grid", "random"]


class FlightSettings(Section):
    listen_only: bool = False
    """Never send a flight command: only analyse the missions that a pilot flies."""
    policy: PolicyName = "dqn"
    """What picks the next stop."""
    max_stops: int | None = Field(None, ge=1)
    """End a survey after this many stops. By default it goes on until every cell is seen."""
    retakes: int = Field(2, ge=0, le=5)
    """Further photos at a stop when one is lost, corrupt, blurred or badly exposed."""
    stop_floor_m: float = Field(5.0, ge=3, le=100)
    """Least height above the canopy at a stop."""
    transit_floor_m: float = Field(10.0, ge=5, le=100)
    """Least height above the canopy between stops."""
    ceiling_m: float = Field(60.0, ge=10, le=120)
    """Greatest height above the launch point."""
    max_range_m: float = Field(500.0, ge=30, le=5000)
    """Greatest distance from the launch point, where the pilot stands."""
    edge_margin_m: float = Field(3.0, ge=2, le=50)
    """Distance kept from the field's edge, its holes and the aircraft's fence."""
    obstacle_buffer_m: float = Field(15.0, ge=5, le=200)
    """Distance kept from the field's no-fly shapes."""
    max_gps_error_m: float = Field(3.0, gt=0, le=10)
    """The worst horizontal accuracy that the GPS may report."""
    reserve_percent: float = Field(25.0, ge=10, le=90)
    """Battery left on getting home. It is raised to clear the autopilot's own failsafe."""
    endurance_min: float = Field(20.0, ge=3, le=180)
    """Flying time on a full battery, assumed until consumption has been measured."""
    speed_m_s: float = Field(5.0, ge=1, le=20)
    """Ground speed assumed for the way home, unless a slower one is measured."""

    @model_validator(mode="after")
    def _heights_in_order(self) -> "FlightSettings":
        if not self.stop_floor_m <= self.transit_floor_m < self.ceiling_m:
            raise ValueError("keep stop_floor_m <= transit_floor_m < ceiling_m")
        return self
