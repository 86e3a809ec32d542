import numpy as np

from edge.advice.timing import TREAT, Recommender
from export.season.baselines import Habit
from export.season.evaluation import compare
from export.season.scenarios import draw
from export.season.simulator import play
from export.season.train import train


def test_the_shipped_recommender_earns_most_with_fewer_sprays():
    rows = {row["policy"]: row for row in compare(Recommender(), 1000)}
    learned = rows.pop("recommender")
    assert learned["margin"] >= max(row["margin"] for row in rows.values())
    assert learned["sprays"] <= 0.7 * rows["calendar_once"]["sprays"]


def test_a_spray_gains_what_trials_have_found_and_more_in_wet_seasons():
    seasons = draw(5, 600)
    sprayed = play(Habit(calendar_sprays=1, calendar_start_days=12), seasons)
    gain = (
        sprayed.margin + seasons.spray_cost - play(Habit(), seasons).margin
    ) / seasons.crop_value
    wet = seasons.infecting.mean(1) > 0.3
    assert 0.02 < gain[seasons.maturity_day == 125].mean() < 0.04
    assert gain[wet].mean() > 3 * gain[~wet].mean()


def test_even_a_barely_trained_network_keeps_to_the_rules(tmp_path):
    train(tmp_path / "new.onnx", rounds=1, seed=0, report=lambda *_: None)
    recommender = Recommender(tmp_path / "new.onnx")

    def checked(situation):
        chosen = recommender(situation)
        assert situation.allowed()[np.arange(len(chosen)), chosen].all()
        assert (situation.susceptibility[chosen == TREAT] > 0.5).all()
        return chosen

    assert play(checked, draw(1, 60)).sprays.max() <= 2
