"""The station clock, which stamps every MAVLink packet."""

import time

_EPOCH_US = time.time_ns() // 1000 - time.monotonic_ns() // 1000


def station_s() -> float:
    """Seconds that never step: UTC as it was at start-up, plus monotonic time since.

    Whole microseconds, so that a stamp read back from a tlog is the very same number.
    """
    return (_EPOCH_US + time.monotonic_ns() // 1000) / 1e6
