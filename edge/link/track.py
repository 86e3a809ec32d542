"""One quantity's recent samples, in the order of the autopilot's boot clock."""

from __future__ import annotations

import bisect
from dataclasses import dataclass
from typing import Generic, TypeVar

Value = TypeVar("Value")

_MIN_SPACING_S = 0.035
"""PX4 streams attitude at 100 Hz, which only costs memory."""
_TRIM_EVERY_S = 10.0


@dataclass(frozen=True)
class Span(Generic[Value]):
    """The samples on either side of a moment."""

    before: Value
    after: Value
    share: float
    length_s: float


class Track(Generic[Value]):
    def __init__(self, keep_s: float) -> None:
        self.times_s: list[float] = []
        self.values: list[Value] = []
        self._keep_s = keep_s

    def add(self, boot_s: float, value: Value) -> None:
        index = bisect.bisect(self.times_s, boot_s)
        if index and boot_s - self.times_s[index - 1] < _MIN_SPACING_S:
            return
        self.times_s.insert(index, boot_s)
        self.values.insert(index, value)
        if boot_s - self.times_s[0] > self._keep_s + _TRIM_EVERY_S:
            old = bisect.bisect(self.times_s, boot_s - self._keep_s)
            del self.times_s[:old], self.values[:old]

    def reaches(self, boot_s: float) -> bool:
        return bool(self.times_s) and self.times_s[-1] >= boot_s

    def around(self, boot_s: float, max_gap_s: float) -> Span[Value] | None:
        """None outside the track, and inside a longer gap, where anything may have happened."""
        after = bisect.bisect_left(self.times_s, boot_s)
        if after == len(self.times_s):
            return None
        if self.times_s[after] == boot_s:
            return Span(self.values[after], self.values[after], 0.0, 0.0)
        length_s = self.times_s[after] - self.times_s[after - 1]
        if after == 0 or length_s > max_gap_s:
            return None
        share = (boot_s - self.times_s[after - 1]) / length_s
        return Span(self.values[after - 1], self.values[after], share, length_s)

    def near(self, boot_s: float, reach_s: float) -> list[tuple[float, Value]]:
        """The samples within `reach_s`, with their times."""
        start = bisect.bisect_left(self.times_s, boot_s - reach_s)
        end = bisect.bisect(self.times_s, boot_s + reach_s)
        return list(zip(self.times_s[start:end], self.values[start:end], strict=True))

    def nearest(self, boot_s: float, reach_s: float) -> tuple[float, Value] | None:
        return min(self.near(boot_s, reach_s), key=lambda s: abs(s[0] - boot_s), default=None)
