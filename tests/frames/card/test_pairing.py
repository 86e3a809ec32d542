import numpy as np
import pytest

from edge.errors import UserError
from edge.frames.card.pairing import pair_by_rhythm


def survey(rng, legs=6, shots=15, every_s=2.0):
    """Even shots along each leg, with a turn between legs."""
    gaps = [[rng.uniform(5, 12), *rng.normal(every_s, 0.03, shots - 1)] for _ in range(legs)]
    return np.cumsum(gaps) + 1.8e9


def as_exif(times_s, rng):
    """On a clock that is years out, in whole seconds, after an uneven lag."""
    return np.floor(times_s - rng.uniform(0, 2e8) + rng.uniform(0, 0.15, len(times_s)))


@pytest.mark.parametrize(("every_s", "lost"), [(0.9, 0), (2.0, 0.08), (5.0, 0.08)])
def test_missing_shots_and_lost_reports_never_give_a_wrong_pair(every_s, lost):
    paired = possible = 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        shots = survey(rng, every_s=every_s)
        taken, reported = (np.flatnonzero(rng.random(len(shots)) > p) for p in (0.08, lost))
        possible += len(set(taken) & set(reported))
        try:
            pairs = pair_by_rhythm(as_exif(shots[taken], rng), shots[reported])
        except UserError:
            continue
        wrong = [(p, t) for p, t in pairs.items() if taken[p] != reported[t]]
        assert not wrong, seed
        paired += len(pairs)
    assert paired > (0.9 if every_s > 1 else 0.3) * possible


def test_photos_of_other_days_are_left_out():
    rng = np.random.default_rng(0)
    shots = survey(rng)
    photos = as_exif(np.concatenate([[0.0], survey(rng) - 86_400, shots]), rng)
    assert pair_by_rhythm(photos, shots) == {91 + index: index for index in range(90)}


def test_one_even_line_pairs_only_when_it_is_complete():
    shots = np.arange(20) * 3.0
    assert pair_by_rhythm(shots + 500, shots) == {index: index for index in range(20)}
    with pytest.raises(UserError, match="more than one way"):
        pair_by_rhythm(shots[1:] + 500, shots)


def test_another_flights_log_is_refused():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        photos, triggers = (np.cumsum(rng.uniform(1.5, 6, 40)) for _ in range(2))
        with pytest.raises(UserError):
            pair_by_rhythm(np.floor(photos), triggers)


def test_too_few_to_show_a_rhythm_are_refused():
    with pytest.raises(UserError, match="at least 3"):
        pair_by_rhythm([1, 5], [1, 5, 8])
