"""Pairs photos with a log's triggers by their rhythm, since a camera's clock may say anything."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.signal import correlate

from edge.errors import UserError

Floats = NDArray[np.float64]
Pairs = dict[int, int]

TOLERANCE_S = 0.7
"""Half of the whole second that EXIF rounds to, and a little for uneven shutter lag."""
_STEP_S = 0.1
_MIN_PAIRS = 3
_ODDS = 1000
_MAX_MARGIN = 5
_MAX_TRIES = 1000
_MAX_SPAN_S = 24 * 3600


def pair_by_rhythm(photos_s: Sequence[float], triggers_s: Sequence[float]) -> Pairs:
    """From the index of a photo to that of its trigger. Both are in order of time.

    A photo that two triggers fit equally is left out. If the whole card fits the log in two ways,
    or in none, that is refused: a wrong pairing would put every finding in a wrong place.
    """
    if min(len(photos_s), len(triggers_s)) < _MIN_PAIRS:
        raise UserError(
            f"Pairing needs at least {_MIN_PAIRS} dated photos and {_MIN_PAIRS} camera triggers, "
            f"but there are {len(photos_s)} and {len(triggers_s)}. Give the log of the flight "
            "that took these photos, or leave out --tlog."
        )
    triggers = np.array(triggers_s) - triggers_s[0]
    if triggers[-1] > _MAX_SPAN_S:
        raise UserError("The log's triggers span more than a day. Give the log of one flight.")
    # A pause longer than the flight says nothing, and a clock that was reset may make it years.
    pauses = np.minimum(np.diff(photos_s, prepend=photos_s[0]), triggers[-1] + 10)
    photos = np.cumsum(pauses)

    fits: list[tuple[int, float, Pairs]] = []
    best = 0
    for most, offset_s in _likely_offsets(photos, triggers):
        if most <= best - _MAX_MARGIN:
            break
        early, late = _match(photos + offset_s, triggers)
        fits.append((len(early), offset_s, dict(early.items() & late.items())))
        best = max(best, len(early))
    return _choose(fits, photos, triggers)


def _choose(fits: list[tuple[int, float, Pairs]], photos: Floats, triggers: Floats) -> Pairs:
    best, offset_s, pairs = max(fits, key=lambda fit: fit[0])
    in_flight = int(np.sum(abs(photos + offset_s - triggers[-1] / 2) < triggers[-1] / 2 + 1))
    possible = min(len(photos), len(triggers))
    # The closer the triggers, the more of any other flight's photos would fit them too.
    by_chance = 2 * TOLERANCE_S / max(float(np.median(np.diff(triggers))), 2 * TOLERANCE_S)
    least_share = np.clip(0.6 + 0.4 * by_chance, 0.7, 0.97)
    if best < max(_MIN_PAIRS, least_share * in_flight, possible / 2):
        raise UserError(
            f"Only {best} of {len(photos)} photos fit the rhythm of the log's {len(triggers)} "
            "triggers. Give the log of the flight that took them."
        )
    needed = 1 if best == possible else _margin(best, in_flight, len(triggers))
    # A pair stands only if no fit that is nearly as good gives the photo another trigger.
    for count, _, rival in fits:
        if count > best - needed:
            pairs = {photo: own for photo, own in pairs.items() if rival.get(photo, own) == own}
    if len(pairs) < best / 2:
        raise UserError(
            "The photos fit the log's triggers in more than one way, because they are evenly "
            "spaced and some are missing. Put all of this flight's photos, and no others, in "
            "the folder."
        )
    return pairs


def _margin(pairs: int, photos: int, triggers: int) -> float:
    """How many more pairs make one fit `_ODDS` times as likely as another.

    Each pair fewer needs one more lost report and one more missing photo.
    """
    lost, missing = ((max(0, count - pairs) + 1) / (count + 2) for count in (photos, triggers))
    return min(_MAX_MARGIN, math.log(_ODDS) / -math.log(lost * missing))


def _likely_offsets(photos: Floats, triggers: Floats) -> list[tuple[int, float]]:
    """Clock offsets, each after the most pairs that it could make, best first."""
    reach = round(TOLERANCE_S / _STEP_S) + 1
    marks = np.bincount(np.round(triggers / _STEP_S).astype(int))
    near_trigger = (np.convolve(marks, np.ones(2 * reach + 1)) > 0).astype(float)
    taken = np.bincount(np.round(photos / _STEP_S).astype(int)).astype(float)
    counts = np.round(correlate(near_trigger, taken)).astype(int)
    return [
        (int(counts[shift]), float(shift - len(taken) + 1 - reach) * _STEP_S)
        for shift in np.argsort(-counts, kind="stable")[:_MAX_TRIES]
    ]


def _match(photos: Floats, triggers: Floats) -> tuple[Pairs, Pairs]:
    """The earliest and the latest pairing that keep order. Where they agree, there is no other."""
    backwards = _earliest(-photos[::-1], -triggers[::-1])
    last_photo, last_trigger = len(photos) - 1, len(triggers) - 1
    late = {last_photo - photo: last_trigger - trigger for photo, trigger in backwards.items()}
    return _earliest(photos, triggers), late


def _earliest(photos: Floats, triggers: Floats) -> Pairs:
    starts = np.searchsorted(triggers, photos - TOLERANCE_S).tolist()
    ends = np.searchsorted(triggers, photos + TOLERANCE_S).tolist()
    pairs = {}
    free = 0
    for photo, (start, end) in enumerate(zip(starts, ends, strict=True)):
        if (trigger := max(start, free)) < end:
            pairs[photo], free = trigger, trigger + 1
    return pairs
