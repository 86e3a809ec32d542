"""What can be chosen about a simulation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from edge.errors import UserError
from edge.records import Crop

AutopilotName = Literal["ardupilot", "px4", "px4-1.15"]
Mount = Literal["gimbal", "servo", "fixed"]
PilotPlan = Literal["guided", "mission", "none"]
Transfer = Literal["http", "ftp"]

_LIMITS = {
    "seed": (0, 2**32),
    "area_ha": (1, 100),
    "speedup": (0.1, 100),
    "loss": (0, 1),
    "jitter_s": (0, 10),
    "wind_m_s": (0, 15),
    "wind_from_deg": (0, 360),
    "endurance_min": (1, 600),
    "gps_error_m": (0, 20),
    "shutter_lag_s": (0, 5),
}


@dataclass(frozen=True)
class SimOptions:
    """Durations are in simulated seconds."""

    address: str = "udpout:127.0.0.1:14551"
    """udpout:HOST:PORT sends there. udpin:HOST:PORT and tcp:HOST:PORT listen there."""
    autopilot: AutopilotName = "ardupilot"
    """px4-1.15 answers DO_REPOSITION with "unsupported", and flies there anyway."""
    seed: int = 0
    crop: Crop = "maize"
    photos: Path | None = None
    area_ha: float = 8.0
    pilot: PilotPlan = "guided"
    mount: Mount = "gimbal"
    transfer: Transfer = "http"
    speedup: float = 1.0
    loss: float = 0.0
    jitter_s: float = 0.0
    wind_m_s: float = 2.0
    wind_from_deg: float = 250.0
    endurance_min: float = 25.0
    gps_error_m: float = 0.5
    """One standard deviation on each horizontal axis. 0 gives perfect positions and heights."""
    shutter_lag_s: float = 0.0
    signing_key: bytes | None = None

    def __post_init__(self) -> None:
        for name, (least, most) in _LIMITS.items():
            if not least <= (value := getattr(self, name)) <= most:
                option = "--" + name.replace("_", "-")
                raise UserError(f"{option} is {value}. Give a number from {least} to {most}.")
