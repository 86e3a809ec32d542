"""Dates and times as files spell them."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from dateutil import parser
from numpy.typing import NDArray

from edge.errors import UserError

DATE_ORDERS = "dmy", "mdy", "ymd"
DAY_S = 86_400
Floats = NDArray[np.float64]

_STAMP = re.compile(
    r"(?P<day>.*?)(?:[t_ ,]+(?P<clock>\d\d?[:h]\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]\.?m?\.?)?"
    r"|\d\d?\s*[ap]\.?m\.?)\s*(?P<zone>.*))?"
)
_CLOCK = re.compile(r"(\d\d?)(?:[:h.]?(\d\d))?(?::?(\d\d)(?:[.,]\d+)?)?\s*(?:([ap])\.?m?\.?)?")
_OFFSET = re.compile(r"(?:z|utc|gmt)?\s*(?:([-+])(\d\d?):?(\d\d)?)?")
_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001  A clock face, with no zone yet.
_SPREADSHEET_EPOCH_DAYS = 25_569
_YEARS = 1900, 2200


class Stamps(NamedTuple):
    face_s: Floats
    """What the clock showed, in seconds from 1970."""
    offset_s: Floats
    """Ahead of UTC, or NaN where the file does not say."""


def read_stamps(path: Path, cells: pd.Series[str], order: str | None = None) -> Stamps:
    texts = [" ".join(text.lower().lstrip("'").split()) for text in cells]
    if all(re.fullmatch(r"\d{5}([.,]\d+)?|\d{9,10}(\.\d+)?|1\d{12}", text) for text in texts):
        return _counted(np.array([text.replace(",", ".") for text in texts], float))
    texts = [re.sub(r"^(\d{8})t?(\d\d)(\d\d)?(\d\d)?(?=z|$)", _spaced, text) for text in texts]
    parts = pd.Series(texts, index=cells.index, dtype=object).str.extract(f"^{_STAMP.pattern}$")
    parts = parts.fillna("")
    days = _days(path, parts["day"], order)
    clocks = _each(parts["clock"], clock_s)
    offsets = _each(parts["zone"], offset_s)
    if (unread := np.isnan(days + clocks)).any():
        raise UserError(
            f"{path}, line {cells.index[unread][0]}: '{cells[unread].iloc[0]}' is no date and "
            "time. Write it as 2026-05-31 14:00."
        )
    return Stamps(days + clocks, offsets)


def clock_s(text: str) -> float:
    """24:00 ends its day."""
    if not text:
        return 0.0
    if not (match := _CLOCK.fullmatch(text)):
        return np.nan
    hour, minute, second = (int(part or 0) for part in match.groups()[:3])
    if match[4]:
        hour = hour % 12 + 12 * (match[4] == "p")
    return 3600 * hour + 60 * minute + second if hour <= 24 and minute < 60 else np.nan


def offset_s(text: str) -> float:
    """Of 'Z', '+02:00' or 'UTC-5'. NaN for a name such as CST, which several zones share."""
    if not text or not (match := _OFFSET.fullmatch(text.lower())):
        return np.nan
    return (-1 if match[1] == "-" else 1) * (3600 * int(match[2] or 0) + 60 * int(match[3] or 0))


def _spaced(match: re.Match[str]) -> str:
    return f"{match[1]} {match[2]}:{match[3] or '00'}"


def _counted(numbers: Floats) -> Stamps:
    """A spreadsheet's days, or Unix seconds or milliseconds."""
    if numbers.max(initial=0) < 1e5:
        minutes = np.round((numbers - _SPREADSHEET_EPOCH_DAYS) * 1440)
        return Stamps(60 * minutes, np.full(len(numbers), np.nan))
    return Stamps(np.where(numbers > 1e11, numbers / 1000, numbers), np.zeros(len(numbers)))


def _each(cells: pd.Series[str], read: Callable[[str], float]) -> Floats:
    codes, texts = pd.factorize(cells)
    return np.array([read(text) for text in texts], float)[codes]


def _days(path: Path, cells: pd.Series[str], order: str | None) -> Floats:
    """Of day-first and month-first, takes the one in which the days follow each other."""
    if order:
        return _each(cells, partial(_day_s, order=order))
    readings = [_each(cells, partial(_day_s, order=each)) for each in DATE_ORDERS[:2]]
    fewest = min(np.isnan(days).sum() for days in readings)
    readings = [days for days in readings if np.isnan(days).sum() == fewest]
    if fewest or len(readings) == 1 or np.array_equal(readings[0], readings[1]):
        return readings[0]
    steps = [np.median(np.diff(np.unique(days))) if np.ptp(days) else 0 for days in readings]
    if steps[0] == steps[1]:
        raise UserError(
            f"{path}, line {cells.index[0]}: '{cells.iloc[0]}' could be day first or month first. "
            "Give --date-order dmy or mdy."
        )
    return readings[int(np.argmin(steps))]


def _day_s(text: str, order: str) -> float:
    try:
        if numeric := re.fullmatch(r"(\d+)[-/. ]+(\d+)[-/. ]+(\d+)\.?", text):
            order = "ymd" if len(numeric[1]) == 4 else order
            year, month, day = (int(numeric[1 + order.index(part)]) for part in "ymd")
            year += 0 if year > 99 else 2000 if year < 70 else 1900
            moment = datetime(year, month, day)  # noqa: DTZ001
        elif re.fullmatch(r"\d{8}", text) or len(re.findall(r"\d+", text)) == 2:
            moment = parser.parse(text, ignoretz=True, dayfirst=not text.isdigit())
            if not text.isdigit() and not re.search("[a-z]{3}", text):
                return np.nan  # A day and a month, with no year.
        else:
            return np.nan
    except (ValueError, OverflowError):
        return np.nan
    return (moment - _EPOCH).total_seconds() if _YEARS[0] < moment.year < _YEARS[1] else np.nan
