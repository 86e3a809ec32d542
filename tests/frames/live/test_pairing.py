import random

import pytest

from edge.frames.pairing import Pairer, Stamp
from edge.link.mavlink import Address
from edge.link.triggers import Report


def fly(seed, *, interval_s, delay_s, missed=0.0, unheard=0.0, exif="whole", sound_start=0):
    """Six rows of a survey. Gives (true shot, paired shot) for each photo."""
    chance = random.Random(seed)
    clock_error_s, now_s, arrived_s, events = chance.uniform(-1e5, 1e5), 1000.0, 0.0, []
    for shot in range(120):
        now_s += interval_s * chance.uniform(0.97, 1.03) + (shot % 20 == 0) * chance.uniform(5, 9)
        heard_s = now_s + chance.uniform(0, 0.2)
        if shot < sound_start or chance.random() >= unheard:
            events.append((heard_s, shot, Report(Address(1, 1), heard_s, shot, now_s, None)))
        if shot < sound_start or chance.random() >= missed:
            taken_s = now_s + chance.uniform(0.1, 0.2) + clock_error_s
            stamp = {"whole": Stamp(taken_s // 1, 1.2), "fine": Stamp(taken_s, 0.4)}.get(exif)
            arrived_s = max(arrived_s + 0.01, now_s + 0.3 + delay_s * chance.uniform(0.5, 1))
            events.append((arrived_s, shot, stamp))
    pairer, pairs = Pairer(120), []
    for at_s, shot, event in sorted(events, key=lambda event: event[0]):
        if isinstance(event, Report):
            pairer.note(event)
        else:
            report = pairer.pair(at_s - 0.05, at_s, event)
            pairs.append((shot, report.index if report else None))
    return pairs


@pytest.mark.parametrize("exif", ["whole", "fine", None])
def test_prompt_photos_are_all_paired(exif):
    assert all(shot == found for shot, found in fly(0, interval_s=3, delay_s=1, exif=exif))


@pytest.mark.parametrize("exif", ["whole", "fine"])
def test_photos_that_lag_several_triggers_are_paired_after_the_first_turn(exif):
    assert all(shot == found for shot, found in fly(0, interval_s=3, delay_s=10, exif=exif)[21:])


def test_missed_shots_and_lost_reports_cost_only_their_own_photos():
    pairs = fly(0, interval_s=3, delay_s=1, missed=0.1, unheard=0.2, sound_start=1)
    assert sum(shot == found for shot, found in pairs) > 0.7 * len(pairs)


@pytest.mark.parametrize("exif", ["whole", "fine", None])
@pytest.mark.parametrize("interval_s", [0.8, 2, 5])
@pytest.mark.parametrize("delay_s", [0.2, 3, 20])
def test_no_photo_is_ever_paired_wrongly(exif, interval_s, delay_s):
    for seed in range(3):
        faults = {"missed": 0.15, "unheard": 0.2}
        pairs = fly(seed, interval_s=interval_s, delay_s=delay_s, exif=exif, **faults)
        assert [(shot, found) for shot, found in pairs if found not in (shot, None)] == []
