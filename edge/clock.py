"""The station's two clocks: one that stamps every MAVLink packet, and UTC for records."""

import ctypes
import time
from datetime import datetime, timezone

_EPOCH_US = time.time_ns() // 1000 - time.monotonic_ns() // 1000
_TIMEX_BYTES = 512
_TIME_ERROR = 5

_utc_at_boot_s: float | None = None


def station_s() -> float:
    """Seconds that never step: the system's time at start-up, plus monotonic time since.

    Whole microseconds, so that a stamp read back from a tlog is the very same number.
    """
    return (_EPOCH_US + time.monotonic_ns() // 1000) / 1e6


def utc_now() -> datetime:
    """The time to put in a record: the system's, unless `correct_utc` has overruled it."""
    at_boot_s = _utc_at_boot_s
    now_s = (
        time.time() if at_boot_s is None else at_boot_s + time.clock_gettime(time.CLOCK_BOOTTIME)
    )
    return datetime.fromtimestamp(now_s, timezone.utc)


def correct_utc(utc_s: float | None) -> None:
    """Tell this process that it is now `utc_s`. None goes back to the system's time."""
    global _utc_at_boot_s
    _utc_at_boot_s = None if utc_s is None else utc_s - time.clock_gettime(time.CLOCK_BOOTTIME)


def is_synchronised() -> bool:
    """Whether NTP or the like is keeping the system's time. A zeroed request only reads."""
    state: int = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES))
    return 0 <= state < _TIME_ERROR
