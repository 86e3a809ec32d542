"""What a grower might do without the recommender. Each is tuned, and all water and feed alike."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from edge.advice.timing import FEED, IRRIGATE, SCOUT, TREAT, WAIT, Situation, Values
from export.season.scenarios import Scenarios
from export.season.simulator import play


@dataclass(frozen=True)
class Habit:
    """With its defaults, it never sprays."""

    irrigate_from: float = 2.0
    tend_until_days: int = 0
    """No water or feed so near maturity."""
    calendar_sprays: int = 0
    calendar_start_days: int = 0
    """After the window opens. The next follows when the first has worn off."""
    scout_every_days: int | None = None
    treat_from_severity: float = 0.0
    """As well as the profile's own threshold."""

    def __call__(self, now: Situation) -> Values:
        allowed, tending = now.allowed(), now.days_to_maturity > self.tend_until_days
        if self.scout_every_days:
            treat = allowed[:, TREAT] & (now.severity >= self.treat_from_severity)
            watching = (now.days_to_window <= 3) & (now.days_left_in_window > 3)
            useful = watching & (now.sprays_left > 0) & (now.susceptibility > 0.5)
            scout = useful & (now.days_since_scouted + 3 >= self.scout_every_days)
            scout &= now.protection_left_days <= 3
        else:
            due = (-now.days_to_window >= self.calendar_start_days) & (
                now.protection_left_days <= 0
            )
            treat = due & (now.sprays_left > 2 - self.calendar_sprays) & ~now.unfit_weather
            scout = np.zeros_like(treat)
        irrigate = allowed[:, IRRIGATE] & tending & (now.dryness >= self.irrigate_from)
        wishes = [treat, allowed[:, FEED] & tending, irrigate, scout]
        return np.select(wishes, [TREAT, FEED, IRRIGATE, SCOUT], WAIT)


def tuned_baselines(scenarios: Scenarios) -> dict[str, Habit]:
    def best(habits: list[Habit]) -> Habit:
        return max(habits, key=lambda habit: play(habit, scenarios).margin.mean())

    never = best([Habit(*each) for each in product((0.4, 0.6, 0.8, 2.0), (10, 20, 30, 40))])

    def calendar(sprays: int) -> Habit:
        starts = range(0, 31, 6)
        return best([replace(never, calendar_sprays=sprays, calendar_start_days=s) for s in starts])

    thresholds = product((6, 9, 15), (0, 0.002, 0.005, 0.01, 0.02, 0.04))
    return {
        "never": never,
        "calendar": calendar(2),
        "calendar_once": calendar(1),
        "threshold": best(
            [replace(never, scout_every_days=days, treat_from_severity=s) for days, s in thresholds]
        ),
    }
