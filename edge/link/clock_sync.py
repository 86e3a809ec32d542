"""Ties the station's, the cameras' and UTC time to the autopilot's boot clock."""

from __future__ import annotations

import bisect
import math
import statistics
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.link.track import Track

Floats = NDArray[np.float64]

_FIT_ARRIVALS = 300
"""On each side of a moment, for the clocks' relative rate."""
_LOCAL_ARRIVALS = 20
"""On each side of a moment, for the link's delay, which changes with its load."""
_MIN_ARRIVALS = 4
_ROUND_TRIP_REACH_S = 15.0
_UNSEEN_DELAY_S = 0.03
"""The least delay of a link, which arrival times alone cannot show."""
_UTC_REACH_S = 10.0
_CAMERA_REACH_S = 300.0
_MAX_SAVING_S = 10.0
_CAMERA_STAMPS = 25
_MIN_CAMERA_STAMPS = 3


class BootTime(NamedTuple):
    boot_s: float
    error_s: float


class CameraStamp(NamedTuple):
    """A message that a camera stamped with its own boot clock."""

    at_s: float
    camera: int
    camera_s: float
    announces: bool
    """An announcement is stamped at the exposure, and sent only when the picture is saved."""


class _Timing(NamedTuple):
    """The link about one moment. Spans are in the autopilot's seconds."""

    rate: float
    """Boot seconds per station second. Simulators run at up to 20."""
    sent_s: float
    """When a message that arrives at that moment was most likely sent."""
    latest_s: float
    """When it was sent if it was as quick as the quickest."""
    jitter_s: float


class ClockSync:
    """One run of the boot clock. Noting is cheap; the fitting is done when a time is asked for."""

    def __init__(self, keep_s: float) -> None:
        self._arrivals: Track[float] = Track(keep_s)
        self._requests: deque[tuple[int, float]] = deque(maxlen=64)
        self._round_trips: Track[tuple[float, float]] = Track(keep_s)
        self._utc: Track[float] = Track(keep_s)
        self._camera_stamps: Track[list[CameraStamp]] = Track(keep_s)

    def note_arrival(self, boot_s: float, at_s: float) -> None:
        self._arrivals.add(boot_s, at_s)

    def note_request(self, token: int, at_s: float) -> None:
        self._requests.append((token, at_s))

    def note_reply(self, token: int, boot_s: float, at_s: float) -> None:
        """A TIMESYNC reply. Other stations ask too, so only an echo of a request counts."""
        for request in self._requests:
            if request[0] == token:
                self._requests.remove(request)
                self._round_trips.add(boot_s, (request[1], at_s))
                return

    def note_utc(self, boot_s: float, utc_s: float) -> None:
        self._utc.add(boot_s, utc_s)

    def note_camera_stamp(self, stamp: CameraStamp) -> None:
        if not self._arrivals.times_s:
            return
        # Filed under the autopilot's latest stamp, to be forgotten with the rest.
        filed_s = self._arrivals.times_s[-1]
        if not self._camera_stamps.reaches(filed_s):
            self._camera_stamps.add(filed_s, [])
        self._camera_stamps.values[-1].append(stamp)

    def from_utc(self, utc_s: float) -> BootTime | None:
        """The boot time of a moment on the autopilot's UTC, which may be far from ours."""
        index = min(bisect.bisect(self._utc.values, utc_s), len(self._utc.values) - 1)
        if index < 0:
            return None
        boot_s = utc_s - self._utc.values[index] + self._utc.times_s[index]
        pair = self._utc.nearest(boot_s, _UTC_REACH_S)
        return BootTime(utc_s - pair[1] + pair[0], 0.005) if pair else None

    def from_station(self, station_s: float, error_s: float) -> BootTime | None:
        """The boot time at a moment of the station clock, or of the report that came then."""
        timing = self._timing(station_s)
        if timing is None:
            return None
        return self._announced(station_s, error_s, timing) or self._at(station_s, error_s, timing)

    def _at(self, station_s: float, error_s: float, timing: _Timing) -> BootTime:
        trips = self._round_trips.near(timing.sent_s, _ROUND_TRIP_REACH_S * max(1, timing.rate))
        if not trips:
            error_s = math.hypot(error_s * timing.rate, _UNSEEN_DELAY_S)
            return BootTime(timing.latest_s + _UNSEEN_DELAY_S, error_s)
        # The quickest round trips leave the least room for one leg to be longer than the other.
        trips.sort(key=lambda trip: trip[1][1] - trip[1][0])
        best = trips[: math.ceil(len(trips) / 4)]
        # They only measure the link's least delay. Carrying an old trip's offset forward would
        # multiply any error of the rate.
        least_delay_s = statistics.median(
            boot_s - float(self._sent_s((sent_s + back_s) / 2, timing.rate).max())
            for boot_s, (sent_s, back_s) in best
        )
        sent_s, back_s = best[0][1]
        return BootTime(
            timing.latest_s + max(0.0, least_delay_s),
            timing.rate * math.hypot(error_s, (back_s - sent_s) / 4),
        )

    def _announced(self, at_s: float, error_s: float, timing: _Timing) -> BootTime | None:
        """When a camera's message that arrived at `at_s` was stamped, free of the link's jitter.

        Each of the camera's messages gives the offset of its clock, wrong by that message's own
        delay. Their average is wrong by much less.
        """
        filed = self._camera_stamps.near(timing.sent_s, _CAMERA_REACH_S)
        stamps = [stamp for _, batch in filed for stamp in batch]
        own = next((stamp for stamp in stamps if stamp.at_s == at_s and stamp.announces), None)
        if own is None:
            return None
        by_arrival = BootTime(timing.sent_s, math.hypot(timing.jitter_s, error_s))
        first = {stamp.camera_s: stamp for stamp in reversed(stamps) if stamp.camera == own.camera}
        if len(first) < _MIN_CAMERA_STAMPS or not own.camera_s:
            return by_arrival
        prompt = [stamp for stamp in first.values() if not stamp.announces] or first.values()
        estimates_s = [
            self._likely_sent_s(stamp.at_s, timing.rate) + own.camera_s - stamp.camera_s
            for stamp in sorted(prompt, key=lambda stamp: abs(stamp.at_s - at_s))[:_CAMERA_STAMPS]
        ]
        boot_s = statistics.median(estimates_s)
        spread_s = 1.5 * statistics.median(abs(each - boot_s) for each in estimates_s)
        # A clock that stands still, restarts or counts in other units does not agree with itself,
        # and no report arrives before its picture was taken.
        slack_s = 3 * timing.jitter_s + 0.1
        earliest_s, latest_s = timing.sent_s - _MAX_SAVING_S, timing.latest_s + slack_s
        if spread_s > slack_s or not earliest_s < boot_s < latest_s:
            return by_arrival
        usual_s = [each for each in estimates_s if abs(each - boot_s) <= 2 * slack_s]
        boot_s = statistics.fmean(usual_s)
        noise_s = max(spread_s, timing.jitter_s) / math.sqrt(len(usual_s))
        return BootTime(boot_s, math.hypot(noise_s, error_s))

    def _timing(self, station_s: float) -> _Timing | None:
        boots_s, arrivals_s = self._window(station_s, _FIT_ARRIVALS)
        if len(boots_s) < _MIN_ARRIVALS:
            return None
        # Arrival is fitted to boot time, not the reverse: the noise is all in the arrival.
        slope = np.polyfit(boots_s - boots_s[0], arrivals_s - station_s, 1)[0]
        if slope < 1e-3:
            return None
        rate = float(1 / slope)
        sent_s = self._sent_s(station_s, rate)
        return _Timing(
            rate, self._likely_sent_s(station_s, rate), float(sent_s.max()), float(sent_s.std())
        )

    def _likely_sent_s(self, station_s: float, rate: float) -> float:
        """Trusts the closest arrivals as far as this link's delay carries over between messages."""
        sent_s = self._sent_s(station_s, rate)
        mean_s = float(sent_s.mean())
        swing_s = sent_s - mean_s
        persistence = max(0.0, float(swing_s[1:] @ swing_s[:-1] / (swing_s @ swing_s + 1e-12)))
        boots_s, arrivals_s = self._window(station_s, 1)
        closest_s = float(np.mean(boots_s + rate * (station_s - arrivals_s)))
        return mean_s + persistence * (closest_s - mean_s)

    def _sent_s(self, station_s: float, rate: float) -> Floats:
        """When a message arriving at `station_s` was sent, were it as late as each one near it."""
        boots_s, arrivals_s = self._window(station_s, _LOCAL_ARRIVALS)
        return boots_s + rate * (station_s - arrivals_s)

    def _window(self, station_s: float, each_side: int) -> tuple[Floats, Floats]:
        middle = bisect.bisect(self._arrivals.values, station_s)
        window = slice(max(0, middle - each_side), middle + each_side)
        return np.array(self._arrivals.times_s[window]), np.array(self._arrivals.values[window])
