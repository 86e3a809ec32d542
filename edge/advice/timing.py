"""The rules on timing, and the learned recommender that chooses among what they allow.

Each value is an array with one entry a case, so the season simulator runs this same code.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.context.graphs import open_small_graph

Values = NDArray[Any]
SHIPPED = Path(__file__).parents[1] / "models" / "recommender" / "recommender.onnx"
CHOICES = "wait", "scout_again", "treat", "irrigate", "feed"
WAIT, SCOUT, TREAT, IRRIGATE, FEED = range(len(CHOICES))
SUSCEPTIBILITY = {"susceptible": 1.0, "moderate": 0.65, "resistant": 0.3}
NEVER = 999
"""Days since something that has not happened."""
WASHING_RAIN_MM = 10
IRRIGATION_MM = 30
DRYNESS_DAYS = 14
_NEEDED_MM = 55
_DRY_FROM = 0.4
_IRRIGATION_GAP_DAYS, _FEED_GAP_DAYS = 6, 21


@dataclass(frozen=True)
class Situation:
    days_to_window: Values
    """Until the first day on which a spray may pay; negative after it."""
    days_left_in_window: Values
    days_to_maturity: Values
    severity: Values
    """The diseased share of leaf area, when last scouted."""
    over_threshold: Values
    days_since_scouted: Values
    past_risk: Values
    forecast_risk: Values
    """NaN where unknown, as is past_risk."""
    susceptibility: Values
    sprays_left: Values
    protection_left_days: Values
    unfit_weather: Values
    """Too windy to spray, or heavy rain is due."""
    dryness: Values
    """0 to 1, and 0 where irrigation is no remedy."""
    days_since_irrigated: Values
    hungry: Values
    days_since_fed: Values
    value_in_sprays: Values
    """The crop's value over the cost of one spray."""

    def spray_bars(self) -> dict[str, Values]:
        """Each rule that forbids a spray now, the most final first."""
        return {
            "late": self.days_left_in_window < 0,
            "limit": self.sprays_left <= 0,
            "threshold": ~self.over_threshold,
            "early": self.days_to_window > 0,
            "protected": self.protection_left_days > 0,
            "weather": self.unfit_weather,
        }

    def allowed(self) -> NDArray[np.bool_]:
        """By case and choice."""
        treat = ~np.any(list(self.spray_bars().values()), axis=0)
        irrigate = (self.dryness >= _DRY_FROM) & (self.days_since_irrigated >= _IRRIGATION_GAP_DAYS)
        feed = self.hungry & (self.days_since_fed >= _FEED_GAP_DAYS)
        always, growing = np.ones_like(treat), self.days_to_maturity > 0
        return np.column_stack([always, always, treat, irrigate & growing, feed & growing])

    def observation(self) -> NDArray[np.float32]:
        """What the network sees, each near -1 to 1."""
        columns = [
            np.clip(self.days_to_window / 20, -2, 2),
            np.clip(self.days_left_in_window / 20, -1, 2),
            np.clip(self.days_to_maturity / 60, 0, 2),
            np.log10(self.severity + 1e-4) / 2 + 1,
            np.minimum(5 * self.severity, 2),
            self.over_threshold,
            np.minimum(self.days_since_scouted / 10, 3),
            np.nan_to_num(self.past_risk, nan=0.5),
            np.isnan(self.past_risk),
            np.nan_to_num(self.forecast_risk, nan=0.5),
            np.isnan(self.forecast_risk),
            self.susceptibility,
            np.minimum(self.sprays_left, 2) / 2,
            np.clip(self.protection_left_days / 14, -1, 1),
            self.unfit_weather,
            self.dryness,
            np.minimum(self.days_since_irrigated / 14, 1),
            self.hungry,
            np.minimum(self.days_since_fed / 21, 1),
            np.log(np.clip(self.value_in_sprays, 10, 80) / 28),
        ]
        return np.column_stack(columns).astype(np.float32)


def dryness(rain_mm: Values, days_since_irrigated: Values) -> Values:
    """The share of a fortnight's need that rain and irrigation left unmet."""
    water_mm = rain_mm + IRRIGATION_MM * (days_since_irrigated < DRYNESS_DAYS)
    return np.asarray(np.clip(1 - water_mm / _NEEDED_MM, 0, 1))


class Recommender:
    def __init__(self, path: Path | None = None) -> None:
        self._session = open_small_graph(path or SHIPPED)

    def __call__(self, situation: Situation) -> NDArray[np.intp]:
        (values,) = self._session.run(None, {"situation": situation.observation()})
        return np.asarray(np.where(situation.allowed(), values, -np.inf).argmax(1))
