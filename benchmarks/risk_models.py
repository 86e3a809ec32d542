"""Tests the learned risk models on real epidemics.

python -m benchmarks.risk_models ../shared/data/epidemics
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from edge.context.learned import WEATHER_DAYS
from edge.context.satellite.indices import indices
from export.risk.cases import cases_of
from export.risk.training import evaluate

MODIS_BANDS = "red", "nir", "blue", "green", "swir_1240", "swir_1610"


def days(dates, spelling=None):
    return (pd.to_datetime(dates, format=spelling) - pd.Timestamp(0)).dt.days


def wheat_rust(folder):
    """The worst of three rusts, with one clear MODIS observation a visit."""
    pixels = pd.read_csv(folder / "ethiopia_wheat_rust_modis_pixels.csv", skipinitialspace=True)
    survey = pd.read_csv(folder / "ethiopia_wheat_rust_survey.csv").groupby("Location ID")
    worst = survey[["Severity", "Severity.1", "Severity.2"]].max().max(axis=1)
    pixels = pixels[pixels["state_qa"] % 8 == 0]
    bands = {role: pixels[f"sr_b0{n}"].to_numpy() / 1e4 for n, role in enumerate(MODIS_BANDS, 1)}
    levels = pixels["loc_id"].map(worst)
    return pd.DataFrame(
        indices(bands)
        | {
            "date": days(pixels["date"], "%m/%d/%y %H:%M"),
            "level": levels.where(levels.between(0, 3)),
        }
    )


def grape_mildew(folder):
    panels = pd.concat(
        map(pd.read_csv, sorted(folder.glob("grape_mildew_*.csv"))), ignore_index=True
    )
    bands = {role: panels[role].to_numpy() for role in ("blue", "green", "red", "nir")}
    site = panels["row"].astype(str) + "/" + panels["panel"].astype(str)
    labels = {"date": days(panels["Date"]), "severity_pct": panels["DM_severity"]}
    return pd.DataFrame(indices(bands) | labels | {"site": site, "row": panels["row"]})


def wheat_septoria(folder):
    daily = pd.read_csv(folder / "wheat_septoria_indiana_weather.csv")
    daily.index = days(daily[["year", "month", "day"]])
    weeks = pd.DataFrame(
        {
            "temperature_c": ((daily["tx"] + daily["tn"]) / 2).rolling(WEATHER_DAYS).mean(),
            "rain_mm": daily["p"].rolling(WEATHER_DAYS).sum(),
            "rain_days": (daily["p"] >= 1).rolling(WEATHER_DAYS).sum(),
        }
    )
    seen = pd.read_csv(folder / "wheat_septoria_indiana_reference.csv").dropna(subset="Disease")
    dates = (days(seen["year"].astype(str), "%Y") + seen["DOY"] - 1).to_numpy()
    return weeks.loc[dates].assign(date=dates, severity_pct=seen["Disease"].to_numpy())


def potato_blight(folder):
    years = pd.read_csv(folder / "potato_blight_prosser.csv")
    return years.assign(season=years["year"], level=years["blight"])


def main(epidemics):
    satellite, weather = epidemics / "satellite_linked", epidemics / "weather_linked"
    rains = "rain.am", "rain.ja", "precip.m"
    tables = {
        "wheat rust, by season": cases_of(wheat_rust(satellite), "index", "season"),
        "grape mildew, by season": cases_of(grape_mildew(satellite), "index", "season"),
        "grape mildew, by row": cases_of(grape_mildew(satellite), "index", "row"),
        "wheat septoria, by season": cases_of(wheat_septoria(weather), "weather", "season"),
        "potato blight, by season": cases_of(potato_blight(weather), "weather", "season", rains),
    }
    for title, cases in tables.items():
        print(
            f"{title}: {len(cases.levels)} cases in {len(set(cases.groups))} groups, "
            f"{np.mean(cases.levels > 0):.0%} diseased"
        )
        for name, score in evaluate(cases).items():
            print(f"  {name:<10} {score}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
