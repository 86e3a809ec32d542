"""Tells from a column's heading what it holds, and in which unit."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from edge.quantities import QUANTITIES

# Matched against the whole heading, less its unit, its fillers and everything but letters and
# digits. An earlier pattern wins: precipitation, for one, includes rain.
_HEADINGS = {
    "stamp": [r"(local|obs(ervation)?)?(datetime|timestamp|datumzeit|fechahora)s?(local)?|valid"],
    "date": [r"(local|obs(ervation)?)?(date|datum|fecha|data)(local|utc)?"],
    "time": [r"(local|obs(ervation)?)?(times?|zeit|uhrzeit|heure|hora)(local)?|timeofday"],
    "year": ["year|yyyy|yr|jahr"],
    "month": ["month|mo|mm|monat"],
    "day": ["day|dy|dd|tag"],
    "day_of_year": ["doy|dayofyear|julianday"],
    "hour": ["hour|hr|hh|stunde"],
    "minute": ["minutes?|mn"],
    "station": ["station(id|name)?|stn(id)?|wban|locationid|site(id)?"],
    "temperature": [
        r"(air|out(side|door)?|ambient|luft)?temp(eratur[ea]?)?(air|out(side|door)?)?",
        r"drybulb(temp(erature)?)?|ta?|tavg|tmean|tair|airt|airtc|tmp[cf]|t2m|ttu",
    ],
    "dew_point": [r"(out(side|door)?)?dew(point|pt)?(temp(erature)?)?|td|dwp[cft]|t2mdew"],
    "humidity": [
        r"(air|out(side|door)?)?(rel(ative)?)?hum(id(ity)?)?(rel(ative)?|out(side|door)?)?",
        r"rh|rhum|relh|rh2m|(rel(ative)?)?(luft)?feuchte|humedad(relativa)?|humidite|umidade",
    ],
    "rain": [
        r"(total)?(precip(itation)?|prcp|prec|pcpn|ppt)(amount|sum|tot|total|1h)?|p01[im]",
        r"rain(fall)?(amount|sum|tot|1h)?|prectotcorr|niederschlag|regen|lluvia|pluie|chuva",
    ],
    "rain_total": [
        r"(daily|cum(ulative)?|accum(ulated)?)(rain(fall)?|precip(itation)?)"
        r"|(rain(fall)?|precip(itation)?)(accum(ulat(ed|ion))?|cum(ulative)?|today|daily)",
        "totalrain(fall)?|rain(fall)?total",
    ],
    "wind": [r"wind(speed|spd|geschwindigkeit)?|ws|wspd|ws(2|10)m|sknt"],
    "leaf_wetness": [r"leafwet(ness)?\d?|wetness|lw|blattnasse"],
    "soil_ph": [r"(soil)?ph"],
    "light": [
        r"(solar|global|shortwave)(rad(iation)?|irradiance)?|sol?rad|radiation|irradiance",
        "light|illuminance|allskysfcswdwn",
    ],
}
_UNITS = {
    "C": r"(deg(rees?)? ?)?(c|celsius|centigrade)|oc",
    "F": r"(deg(rees?)? ?)?(f|fah?renheit)",
    "K": "k|kelvin",
    "%": "%|pct|percent|perc",
    "mm": r"mm( (h|hr|hour))?|millimet(er|re)s?",
    "cm": "cm",
    "in": r"(in|inch|inches)( (h|hr|hour))?",
    "m/s": r"m s( 1)?|ms( 1)?|mps|meters second",
    "km/h": r"km h( 1)?|km hr|kmh|kph|kmph",
    "mph": "mph|mp h|mi h",
    "kn": "kn|kts?|knots?",
    "W/m2": r"w m( ?2)?|wm( ?2)?|wh m 2",
    "lux": "lux|lx",
}
_UNIT_WORDS = {unit: re.compile(f"(?:^| )(?:{each})(?= |$)") for unit, each in _UNITS.items()}
_FILLERS = re.compile(r"\b(hourly|avg|ave|average|mean|smp|of|at|and|[12]0? ?m|utc|gmt|z|lst)\b")
_JOINED_UNITS = {"tmpf": "F", "tmpc": "C", "p01i": "in", "p01m": "mm", "dwpf": "F", "dwpc": "C"}
_JOINED_UNITS |= {"sknt": "kn"}

ROLES = tuple(_HEADINGS)
MEASURED = (*QUANTITIES, "dew_point")


class Column(NamedTuple):
    position: int
    heading: str
    unit: str | None


def units_of(role: str) -> list[str]:
    role = "temperature" if role == "dew_point" else role
    return list(QUANTITIES[role].units) if role in QUANTITIES else []


def find_columns(header: Sequence[str], named: Mapping[str, str]) -> dict[str, Column]:
    """`named` gives headings by role, and overrides what is recognised."""
    found: dict[str, tuple[int, Column]] = {}
    chosen = {_words(heading): role for role, heading in named.items()}
    for index, heading in enumerate(header):
        if not heading or len(heading) > 120:
            continue
        words = _words(heading)
        for role in [chosen[words]] if words in chosen else ROLES:
            unit, name = _without_unit(words, role)
            if role not in MEASURED:  # As in "Time (PST)". "Temperature (soil)" must not match.
                name = _without_unit(_words(re.sub(r"[(\[,].*", "", heading)), role)[1]
            ranks = [i for i, each in enumerate(_HEADINGS[role]) if re.fullmatch(each, name)]
            if words in chosen:
                ranks = [-1]
            if ranks and (role not in found or ranks[0] < found[role][0]):
                found[role] = ranks[0], Column(index, heading, unit or _JOINED_UNITS.get(name))
    return {role: column for role, (_, column) in found.items()}


def is_unit(text: str) -> bool:
    return any(re.fullmatch(pattern, _words(text)) for pattern in _UNITS.values())


@lru_cache(1024)
def _words(heading: str) -> str:
    heading = re.sub(r"\(LGR .*|(?<=rain)(?=in$)", " ", heading)  # A HOBO logger's serial number.
    heading = heading.replace("\u2103", " C").replace("\u2109", " F").replace("%", " % ")
    heading = re.sub(
        r"(?i)^hourly|(?<=temp)(?=[cf]$)|(?<=bulb)(?=[cf])|(?<=point)(?=[cf])", " ", heading
    )
    heading = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading)
    return " ".join(re.findall(r"[a-z0-9%]+", heading.lower().replace("ä", "a").replace("é", "e")))


def _without_unit(words: str, role: str) -> tuple[str | None, str]:
    unit = None
    for each in units_of(role):
        if each in _UNIT_WORDS and (match := _UNIT_WORDS[each].search(words, 1)):
            unit, words = each, words[: match.start()] + words[match.end() :]
            break
    return unit, re.sub(r"[ %]", "", _FILLERS.sub("", words))
