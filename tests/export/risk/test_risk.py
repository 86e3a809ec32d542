import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from edge.advice.adviser import Adviser
from edge.advice.review import review_hotspot
from edge.context.learned import RiskModel
from edge.context.maps import risk_map
from edge.context.outlook import field_outlook
from edge.context.satellite.importing import import_scenes
from edge.errors import UserError
from edge.settings.advice import AdviceSettings
from edge.store import Store
from export.cli.main import app
from export.risk import training
from export.risk.cases import cases_of, history
from export.risk.training import evaluate
from tests.support.context import FIELD, give_weather, place_of, run, write_scene
from tests.support.findings import MORNING, detection, frame

RANDOM = np.random.default_rng(0)
DATES = pd.to_datetime([f"{year}-06-01" for year in range(2020, 2024)]).repeat(40)


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "state") as store:
        store.fields.add(FIELD)
        yield store


def trained(tmp_path, table, kind):
    table.to_csv(tmp_path / "table.csv", sep=";", decimal=",", index=False)
    options = "--crop", "maize", "--kind", kind, "--out", tmp_path / "model"
    rows = run(tmp_path, "risk", tmp_path / "table.csv", *options, app=app)
    return {row["model"]: row for row in rows}, AdviceSettings(risk_models=[tmp_path / "model"])


def test_a_weather_model_steers_only_with_skill_and_only_its_own_crop(tmp_path, store):
    rain_mm = RANDOM.uniform(0, 200, len(DATES))
    table = pd.DataFrame({"Date": DATES, "Rain mm": rain_mm, "Severity pct": (rain_mm / 35) ** 2})
    scores, settings = trained(tmp_path, table, "weather")
    assert all(scores[name]["skilled"] for name in ("forest", "svm", "bayes", "ensemble"))
    give_weather(store, wet_hours=0, temperature_c=40, rain_mm=0.28)  # Too hot for the rules.
    assert field_outlook(store, FIELD, MORNING, settings).weather_risk == pytest.approx(
        0.5, abs=0.05
    )

    path = tmp_path / "model/risk.json"
    text = path.read_text()
    for changed in (
        text.replace("true", "false"),
        json.dumps(json.loads(text) | {"crop": "wheat"}),
    ):
        path.write_text(changed)
        assert field_outlook(store, FIELD, MORNING, settings).weather_risk == 0


def test_series_models_learn_a_fall_that_one_date_cannot_show(tmp_path, store, monkeypatch):
    monkeypatch.setattr(training, "_FOLDS", 2)
    ndvi, fell = RANDOM.uniform(0.45, 0.85, len(DATES)), RANDOM.random(len(DATES)) < 0.4
    late = pd.DataFrame({"site": range(len(DATES)), "date": DATES, "ndvi": ndvi, "level": 3 * fell})
    early = late.assign(date=DATES - timedelta(10), ndvi=ndvi + 0.24 * fell, level=np.nan)
    scores, _ = trained(tmp_path, pd.concat([late, early]), "index")
    assert min(scores[name]["auc"] for name in ("lstm", "bilstm", "svr")) > 0.95, scores

    paths = write_scene(tmp_path, 15, [(20, 20)]), write_scene(tmp_path, 5, [(20, 20), (34, 34)])
    scenes = import_scenes(store, FIELD, paths)
    drawn = risk_map(scenes[1], scenes, [RiskModel(tmp_path / "model")])
    worst = drawn.levels >= 2
    assert (drawn.skilled, worst.sum()) == (True, 16)
    assert scenes[1].lat[worst].mean() == pytest.approx(place_of(34, 34)[0], abs=1e-6)


def test_following_the_calendar_is_no_skill():
    day = RANDOM.integers(0, 90, len(DATES))
    table = {
        "date": (DATES - pd.Timestamp(0)).days + day,
        "temperature_c": day / 9 + RANDOM.normal(15, 1.5, len(day)),
    }
    scores = evaluate(cases_of(pd.DataFrame(table | {"level": day // 23}), "weather", "season"))
    assert scores["ensemble"].skill > 0.5
    assert not any(score.skilled for score in scores.values())


def test_the_station_s_checks_on_foot_become_cases(tmp_path, store):
    give_weather(store, wet_hours=5)
    import_scenes(store, FIELD, [write_scene(tmp_path, 15), write_scene(tmp_path, 5, [(34, 34)])])
    adviser = Adviser(store, AdviceSettings())
    for place, present in (((34, 34), True), ((20, 20), False), ((20, 34), None)):
        lat, lon = place_of(*place)
        (alert,) = store.record(frame(detection(lat=lat, lon=lon, severity=0.3)))
        if present is not None:
            review_hotspot(store, adviser, alert.id, MORNING, present=present)
    rows = history(store, "maize")
    assert rows["ndvi"].round(2).tolist() == [0.82, 0.58, 0.82, 0.82]
    assert rows.dropna(subset="level")[["level", "wet_hours"]].to_numpy().tolist() == [
        [3, 140],
        [0, 140],
    ]
    with pytest.raises(UserError, match="2 complete cases"):
        run(
            tmp_path / "state",
            "risk",
            "--crop",
            "maize",
            "--kind",
            "index",
            "--out",
            tmp_path,
            app=app,
        )
