"""cropscout advice."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from edge.cli.common import At, Config, Json, OfField, State, parse_moment, read_settings, show


def advice(
    field: OfField, at: At = None, config: Config = None, state: State = None, as_json: Json = False
) -> None:
    """Say what to do about each of a field's hotspots, the most urgent first.

    Example: cropscout advice --field north
    """
    from edge.advice.adviser import Adviser
    from edge.store import Store

    settings = read_settings(config, state)
    with Store(settings.state_dir) as store:
        advised = Adviser(store, settings.advice).on_field(
            store.fields.get(field), parse_moment(at)
        )
    for hotspot, given in advised:
        record: dict[str, Any] = {
            "id": hotspot.id,
            "disease": hotspot.disease,
            "confirmed": hotspot.confirmed,
        }
        record |= {"advice": asdict(given)}
        show(record, describe_advice(record) + "\n", as_json)
    if not advised and not as_json:
        print(f"'{field}' has no open hotspot from the last 90 days.")


def describe_advice(alert: Mapping[str, Any]) -> str:
    given = alert["advice"]
    title = f"{alert['id']} {alert['disease']}"
    if given is None:
        return title
    urgency = "unknown" if given["urgency"] is None else f"{given['urgency']:.2f}"
    lines = [f"{title}: {given['verdict'].replace('_', ' ')}, urgency {urgency}"]
    lines += _actions(given["actions"], "  ")
    for plan in given["if_confirmed"]:
        lines.append(f"  If {plan['disease']} is confirmed: {plan['reason']}")
        lines += _actions(plan["actions"], "    ")
    lists = {"On foot": [given["check"]] * bool(given["check"]), "Why": given["reasons"]}
    lists |= {"Missing": given["missing"], "Source": given["sources"]}
    return "\n".join(lines + [f"  {key}: {text}" for key, texts in lists.items() for text in texts])


def _actions(actions: Iterable[Mapping[str, Any]], indent: str) -> list[str]:
    return [f"{indent}[{each['label']}] {each['action']}" for each in actions]
