import json
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from edge.context.weather.importing import import_weather
from edge.context.weather.readings import Options
from edge.context.weather.recent import ahead, hour_of, past
from edge.errors import UserError
from tests.support.context import FIELD
from tests.support.findings import MORNING

# 48 hours in Iowa's summer time: 10 to 33 C each day, and 2.54 mm of rain at each 06:00.
START = datetime(2026, 7, 1, tzinfo=timezone(timedelta(hours=-5)))
HOURS = [(START + timedelta(hours=h), 10 + h % 24, 2.54 * (h % 24 == 6)) for h in range(48)]


def table(header, row):
    return "\n".join([header, *(row(t, c, mm) for t, c, mm in HOURS), ""])


def fahrenheit(celsius):
    return f"{celsius * 1.8 + 32:.1f}"


def standard(moment):
    return moment - timedelta(hours=1)


def earlier(moment, minutes):
    return moment - timedelta(minutes=minutes)


@pytest.fixture
def load(store, tmp_path):
    def load(text, now=MORNING, **options):
        (tmp_path / "weather.csv").write_text(text)
        return import_weather(store, FIELD, tmp_path / "weather.csv", Options(**options), now)

    return load


PLAIN = table("time,temp_c,rain_mm", lambda t, c, mm: f"{t:%Y-%m-%d %H:%M},{c},{mm}")
LAYOUTS = {
    "plain": PLAIN,
    "titled and totalled": "Mast 2, July\n\n" + PLAIN.replace("\n", "\n,,\n") + "Total,,5.08\n",
    "newest first": "\n".join([PLAIN.split("\n")[0], *PLAIN.split("\n")[:0:-1]]),
    "twice over": PLAIN + PLAIN,
    "german": table(
        "Datum;Uhrzeit;Temperatur [°C];Niederschlag [mm]",
        lambda t, c, mm: f"{t:%d.%m.%Y;%H:%M};{c},0;" + str(mm).replace(".", ","),
    ),
    "american": table(
        "Date Time\tAir Temp (°F)\tRain Rate (in/hr)\tRain (in)",
        lambda t, c, mm: f"{t:%-m/%-d/%y %-I:%M %p}\t{fahrenheit(c)}\t9\t{mm / 25.4}",
    ),
    "units in cells": table(
        "Date,Time,Temperature,Precip.",
        lambda t, c, mm: f'"{t:%b %d, %Y}",{t:%-I:%M %p},{fahrenheit(c)} °F,{mm / 25.4} in',
    ),
    "units in a row": table(
        "TOA5,mast\nTIMESTAMP,AirTC_Avg,Rain_Tot\nTS,Deg C,mm\n,Avg,Tot",
        lambda t, c, mm: f'"{t:%Y-%m-%d %H:%M:%S}",{c},{mm}',
    ),
    "offsets": table(
        "timestamp,soil temp,temp C,rain", lambda t, c, mm: f"{t.isoformat()},1,{c},{mm}"
    ),
    "utc heading": table(
        "Time (UTC),temp C,rain",
        lambda t, c, mm: f"{t.astimezone(timezone.utc):%Y%m%d%H%M},{c},{mm}",
    ),
    "unix": table("time,temp C,rain", lambda t, c, mm: f"{t.timestamp():.0f},{c},{mm}"),
    "serial days": table(
        "time,temp C,rain",
        lambda t, c, mm: f"{t.timestamp() / 86400 + 25569 - 5 / 24:.6f},{c},{mm}",
    ),
    "parts": table(
        "YEAR,MO,DY,HR,T2M,RH2M,PRECTOTCORR", lambda t, c, mm: f"{t:%Y,%-m,%-d,%-H},{c},-999,{mm}"
    ),
    "day of year": table("year,doy,hour,temp C,rain", lambda t, c, mm: f"{t:%Y,%j,%H%M},{c},{mm}"),
    "running total": table(
        "time,temp C,Daily Rain (mm)",
        lambda t, c, mm: f"{t:%Y-%m-%d %H:%M},{c},{2.54 * (t.hour >= 6)}",
    ),
    "standard time": table(
        "Date/Time (LST),Temp (°C),Precip. Amount (mm)",
        lambda t, c, mm: f"{standard(t):%F %R},{c},{mm}",
    ),
    "a rate in every row": table(
        "time,temp C,Rain (mm/h)",
        lambda t, c, mm: "\n".join(f"{earlier(t, m):%F %R},{c},{mm}" for m in (40, 20, 0)),
    ),
    "a rate beside a total": table(
        "Date,Outdoor Temperature (°F),Hourly Rain (in/hr),Daily Rain (in)",
        lambda t, c, mm: f"{t.isoformat()},{fahrenheit(c)},{mm},{0.1 * (t.hour >= 6)}",
    ),
    "metar archive": table(
        "station,valid,tmpf,sknt,p01i",
        lambda t, c, mm: "\n".join(
            f"DSM,{earlier(t, m):%F %R},{fahrenheit(c)},M,{mm / 25.4 * share}"
            for m, share in ((40, 0.3), (20, 0.8), (6, 1))
        ),
    ),
    "no units, with placeholders": table(
        "time,temp,rain", lambda t, c, mm: f"{earlier(t, 30):%F %R},999.9,0\n{t:%F %R},{c},{mm}"
    ),
    "open-meteo": table(
        "latitude,longitude,utc_offset_seconds,timezone\n41.5,-93.6,0,GMT\n\n"
        "time,temperature_2m (°F),rain (inch),precipitation (inch)",
        lambda t, c, mm: (
            f"{t.astimezone(timezone.utc):%Y-%m-%dT%H:%M},{fahrenheit(c)},0,{mm / 25.4}"
        ),
    )
    + "\ntime,temperature_2m_max (°F),precipitation_sum (inch)\n2026-07-01,120,0.1\n",
    "open-meteo json": json.dumps(
        {"latitude": 41.5, "longitude": -93.6, "utc_offset_seconds": -18000}
        | {"hourly_units": {"time": "iso8601", "temperature_2m": "°C", "rain": "mm"}}
        | {
            "hourly": {
                "time": [f"{h[0]:%Y-%m-%dT%H:%M}" for h in HOURS],
                "temperature_2m": [h[1] for h in HOURS],
                "rain": [h[2] for h in HOURS],
            }
        }
    ),
    "davis tabs": table(
        "\t\tTemp\tHi\tOut\t\tRain\tIn \nDate\tTime\tOut\tTemp\tHum\tRain\tRate\tTemp",
        lambda t, c, mm: (
            f"{t:%-m/%d/%y\t%-I:%M} {'ap'[t.hour > 11]}\t"
            f"{fahrenheit(c)}\t99\t---\t{mm / 25.4}\t1\t70"
        ),
    ),
    "davis spaces": table(
        "                    Temp   Out          Leaf    In\n"
        "    Date     Time    Out   Hum   Rain  Wet 1  Temp\n" + "-" * 50,
        lambda t, c, mm: f"{t:%d/%m/%y %I:%M %p} {c:6}   ---  {mm:5}     15    21",
    ),
    "hobo": table(
        '"#","Date Time, GMT-05:00","Temp, °F (LGR S/N: 1012, SEN S/N: 1012)","Rain, mm"',
        lambda t, c, mm: f"1,{t:%m/%d/%y %I:%M:%S %p},{fahrenheit(c)},{mm}",
    ),
    "lcd 2016": table(
        "STATION,DATE,REPORTTPYE,HOURLYDRYBULBTEMPF,HOURLYDRYBULBTEMPC,HOURLYWindSpeed,HOURLYPrecip",
        lambda t, c, mm: "\n".join(
            f"WBAN:14933,{standard(t) - timedelta(minutes=before):%Y-%m-%d %H:%M},{kind},"
            f"{fahrenheit(c)}s,{c},M,{mm / 25.4 * share or 'Ts'}"
            for before, kind, share in ((45, "FM-15", 0.5), (30, "FM-16", 0.7), (5, "FM-15", 1))
        ),
    ),
    "qclcd": table(
        "WBAN,Date,Time,DryBulbFarenheit,DryBulbFarenheitFlag,DryBulbCelsius,RecordType,HourlyPrecip",
        lambda t, c, mm: (
            f"14933,{standard(t) - timedelta(minutes=6):%Y%m%d,%H%M},"
            f"{fahrenheit(c)}, ,{c},AA,{mm / 25.4}"
        ),
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_hours_however_often(load, store, layout):
    for _ in range(2):
        held = load(LAYOUTS[layout])
        assert [held[key] for key in ("hours", "rain_mm", "temp_min_c", "temp_max_c")] == [
            48,
            5.08,
            10,
            33,
        ]
        stored = store.weather.hours("north", hour_of(START), hour_of(START) + 47)
        assert stored["temperature_c"] == pytest.approx([hour[1] for hour in HOURS])
        assert np.nan_to_num(stored["rain_mm"]) == pytest.approx([hour[2] for hour in HOURS])


@pytest.mark.parametrize(
    ("day", "clock", "first_utc"),
    [
        ("2025-11-02", [0, 1, 1, 2, 3], "2025-11-02T04"),
        ("2026-03-08", [0, 1, 3, 4, 5], "2026-03-08T05"),
        ("2026-03-08", [0, 1, 2, 3, 4], "2026-03-08T05"),  # A logger that keeps standard time.
    ],
)
def test_no_hour_is_lost_when_the_clocks_change(load, day, clock, first_utc):
    held = load("time,rain mm\n" + "".join(f"{day} {hour}:00,1\n" for hour in clock))
    assert (held["hours"], held["missing_hours"], held["rain_mm"]) == (5, 0, 5)
    assert held["from"].startswith(first_utc)


def test_downloads_that_split_an_hour_count_its_rain_once(load, store):
    def download(first, last):
        rows = (f"2026-07-01T12:{minute}Z,1\n" for minute in range(first, last + 1, 5))
        load("time,rain mm\n" + "".join(rows))
        return np.nansum(past(store, "north", MORNING, 24 * 20)["rain_mm"])

    assert [download(10, 30), download(35, 55), download(35, 55), download(10, 55)] == [
        5,
        10,
        10,
        10,
    ]


def test_gaps_stay_gaps_and_a_forecast_never_becomes_the_past(load, store):
    rows = PLAIN.split("\n")
    held = load("\n".join(rows[:5] + rows[10:]), now=HOURS[23][0])
    assert (held["hours"], held["missing_hours"], held["forecast_hours"]) == (43, 5, 23)
    assert np.isfinite(ahead(store, "north", HOURS[23][0])["rain_mm"]).sum() == 23
    load("\n".join(rows[:5] + rows[10:]), now=HOURS[47][0])
    assert np.isfinite(past(store, "north", HOURS[47][0])["rain_mm"]).sum() == 20


def test_other_columns_and_their_units(load, store):
    load(
        "when,T,Dew Point,Wind (km/h),Blatt,Solar Radiation\n2026-07-01T01:00Z,20,10,36,80,500\n",
        units="metric",
        columns={"time": "when", "leaf_wetness": "blatt"},
    )
    hour = hour_of(START) - 4
    stored = {key: values[0] for key, values in store.weather.hours("north", hour, hour).items()}
    assert stored["humidity_pct"] == pytest.approx(52.5, abs=0.1)
    assert (stored["wind_m_s"], stored["leaf_wetness"], stored["light_w_m2"]) == (10, 0.8, 500)


@pytest.mark.parametrize(
    "speeds", [(3.2, 8.0), (2, 5), (1.7, 4.3), (0.9, 2.2)], ids=["km/h", "mph", "kn", "m/s"]
)
def test_a_davis_console_may_mix_its_units(load, store, speeds):
    load(
        "Temp\tWind\t\tLeaf\tIn\nDate\tTime\tOut\tSpeed\tRain\tWet 1\tTemp\n"
        f"2026-07-01\t0:00\t20\t{speeds[0]}\t0.01\t1\t21\n"
        f"2026-07-01\t1:00\t20\t{speeds[1]}\t0.10\t0\t21\n"
    )
    stored = store.weather.hours("north", hour_of(START), hour_of(START) + 1)
    assert stored["wind_m_s"] == pytest.approx([0.9, 2.2], abs=0.05)
    assert stored["rain_mm"] == pytest.approx([0.254, 2.54])
    assert stored["leaf_wetness"] == pytest.approx([1 / 15, 0])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no header row"),
        ("time,temp C\n", {}, "no rows"),
        ("time,temp C\n01/02/2026 10:00,5\n01/02/2026 11:00,6\n", {}, "--date-order"),
        ("time,temp C\n2026-02-30 10:00,5\n", {}, "line 2: '2026-02-30 10:00' is no date"),
        ("time,temp C\n2026-02-03 10:00,3.3-\n", {}, "line 2.*no number"),
        ("time,temp\n2026-02-03 10:00,40\n", {}, "--units"),
        ("time,temp\n2026-07-03 10:00,85\n", {"units": "metric"}, "cannot be in C"),
        ("date,temp C\n2026-07-01,5\n2026-07-02,6\n", {}, "every 24 hours"),
        (
            "station,time,rain mm\na,2026-07-01 10:00,1\nb,2026-07-01 10:05,2\n",
            {},
            "several stations",
        ),
        (table("time,rain mm", lambda t, c, mm: f"{t:%F %R},{t.hour // 6}"), {}, "running total"),
        (
            table("time,Total Rain (mm)", lambda t, c, mm: f"{t:%F %R},{t.hour % 2}"),
            {},
            "each row's own rain",
        ),
        (PLAIN, {"timezone": "Iowa"}, "Unknown time zone"),
        (PLAIN, {"columns": {"wind": "gust"}}, "no column 'gust'"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_doubt_is_named_and_nothing_is_kept(load, store, text, options, message):
    with pytest.raises(UserError, match=message):
        load(text, **options)
    assert store.weather.clear("north") == 0


@pytest.mark.parametrize(
    ("name", "year", "offset_h", "january_mm"),
    [
        ("lcd_v1_atlanta_3876540.csv", 2020, -5, 8.01 * 25.4),
        ("LCD_USW00014939_2020.csv", 2023, -6, 33.5),
    ],
)
def test_real_januaries(store, shared_data, name, year, offset_h, january_mm):
    held = import_weather(store, FIELD, shared_data / "weather" / name, Options(), MORNING)
    assert held["from"].startswith(f"{year}-01-01T0{-offset_h}")
    end = datetime(year, 2, 1, tzinfo=timezone(timedelta(hours=offset_h)))
    assert past(store, "north", end, 31 * 24)["rain_mm"].sum() == pytest.approx(
        january_mm, abs=0.05
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "davis_downld08.txt",
            {"hours": 72, "rain_mm": 14.2, "temp_min_c": 1.1, "temp_max_c": 17.4},
        ),
        ("open-meteo-52.55N13.41E38m.csv", {"hours": 7570, "from": "2024-03-31T14:00:00+00:00"}),
        ("sugar_beet_station_2022.csv", {"hours": 6552, "missing_hours": 0, "temp_max_c": 38.8}),
    ],
)
def test_other_real_files(store, shared_data, name, expected):
    held = import_weather(
        store, FIELD, shared_data / "weather" / name, Options("Europe/Berlin"), MORNING
    )
    assert {key: held[key] for key in expected} == expected
