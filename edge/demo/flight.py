"""Flies the demo."""

import json
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from shapely import Point

from edge.clock import utc_now
from edge.demo import context
from edge.demo.score import Alert, score
from edge.demo.station_process import StationProcess
from edge.errors import UserError
from edge.mqtt.loopback import HOST, loopback_broker, subscribe
from edge.ports import free_port
from edge.records import Crop, LatLon
from edge.reports.flight_picture import save_flight_picture
from edge.settings.station import Settings
from edge.sim.options import SimOptions
from edge.sim.simulator import Simulator
from edge.store import Store
from edge.survey.belief import BeliefMap

STOPS = 40
_SPEEDUP = 18.0
# The battery drains at the simulator's pace while the models run at the computer's.
_ENDURANCE_MIN = 600.0
_DOWNLOAD_WAIT_S = 3600.0

Show = Callable[[dict[str, Any], str], None]


def fly_demo(
    settings: Settings,
    crop: Crop,
    photos: Path | None,
    seed: int,
    picture: Path | None,
    show: Show,
    weather: str = "wet",
    anomaly: bool = False,
) -> None:
    port = free_port(socket.SOCK_DGRAM)
    sim = Simulator(
        SimOptions(
            address=f"udpout:{HOST}:{port}",
            seed=seed,
            crop=crop,
            photos=photos,
            speedup=_SPEEDUP,
            endurance_min=_ENDURANCE_MIN,
        )
    )
    folder = _new_folder(settings.state_dir)
    picture = picture or folder / "demo.png"
    with Store(folder) as store:
        store.fields.add(sim.field.record)
        context.give_weather(store, sim.field, folder, weather, utc_now())
        if anomaly:
            context.give_anomaly(store, sim.field, folder, utc_now())
    note = "The leaves are painted, so this shows the loop and says nothing of accuracy."
    if photos:
        note = f"The canopy is composed from the photos in {photos}."
    show({"event": "start", "imagery": sim.imagery}, f"A simulated {crop} survey. {note}")

    dashboard = _Dashboard(show)
    with loopback_broker() as broker, subscribe(broker.port, dashboard.on_message):
        with StationProcess(folder, _station_settings(settings, port, broker.port)) as station:
            status = _survey(station, sim, show)
        dashboard.station_left.wait(10)

    _show_context(folder, sim, weather, anomaly, show)
    result = score(sim.field, sim.shots, dashboard.alerts)
    _draw(picture, folder, sim, dashboard.alerts)
    totals = {"imagery": sim.imagery, "frames": status["frames"], "waypoints": status["waypoints"]}
    show(
        {**totals, **asdict(result), "hotspots_in_field": len(sim.field.patches)}
        | {"policy": settings.flight.policy, "picture": str(picture), "state": str(folder)},
        f"{status['waypoints']} stops photographed {result.hotspots_true} of the field's "
        f"{len(sim.field.patches)} hotspots, in {result.diseased_photos} photos. "
        f"Alerts named and placed {result.hotspots_found}; {result.false_alerts} were false. "
        f"Policy: {settings.flight.policy}. Imagery: {sim.imagery}.\n"
        f"Picture: {picture}\nRecords: {folder}",
    )


def _show_context(folder: Path, sim: Simulator, weather: str, anomaly: bool, show: Show) -> None:
    with Store(folder) as store:
        rows = context.urgencies(store, sim.field, folder, weather, utc_now())
    for row in rows:
        text = (
            "The {disease} of {id:.4} has urgency {wet} after a wet week ({wet_label}), and {dry} "
            "after a dry one ({dry_label})."
        )
        show({"event": "urgency", **row}, text.format_map(row))
    stop = context.first_stop_in_patch(sim.field, (LatLon(*s.position[:2]) for s in sim.shots))
    where = "The imported anomaly" if anomaly else "The patch that --anomaly would mark"
    show(
        {"event": "patch", "anomaly": anomaly, "first_stop": stop},
        f"{where} was {f'first reached at stop {stop}' if stop else 'never reached'}.",
    )


def _new_folder(state_dir: Path) -> Path:
    """Never the station's own records: the demo's broker would swallow their unsent alerts."""
    try:
        (state_dir / "demos").mkdir(parents=True, exist_ok=True)
        return Path(
            tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=state_dir / "demos")
        )
    except OSError as error:
        raise UserError(f"Cannot write in {state_dir}: {error.strerror}. Give --state.") from error


def _station_settings(settings: Settings, link_port: int, broker_port: int) -> dict[str, Any]:
    """Only the choice of models is the user's, so that no real aircraft or broker is reached."""
    return {
        "station": "demo",
        "simulated": True,
        "cache_dir": str(settings.cache_dir.absolute()),
        "vision": settings.vision.model_dump(mode="json"),
        "link": {"address": f"udpin:{HOST}:{link_port}"},
        "mqtt": {"host": HOST, "port": broker_port},
        "flight": {"policy": settings.flight.policy, "max_stops": STOPS},
    }


def _survey(station: StationProcess, sim: Simulator, show: Show) -> dict[str, Any]:
    show({"event": "loading"}, "Loading the models. The first run downloads a 110 MB backbone.")
    status = station.wait_for(lambda now: now["backend"] or now["message"], _DOWNLOAD_WAIT_S)
    if not status["backend"]:
        raise UserError(status["message"])
    with sim:
        sim.wait_until(lambda: sim.ready)
        field = sim.field.record.name
        status = station.start_when_ready("start", field=field, highest_ground_m=0.0)
        show({"event": "survey", "message": status["message"]}, status["message"])
        while status["survey"] not in ("idle", "paused"):
            stops = status["waypoints"]
            status = station.wait_for(_moved_on(stops), timeout_s=300)
            if status["waypoints"] > stops and status["waypoints"] % 5 == 0:
                progress = {key: status[key] for key in ("waypoints", "battery_percent")}
                text = "Stop {waypoints}, battery {battery_percent:.0f}%".format(**progress)
                show({"event": "progress", **progress}, text)
    show({"event": "survey", "message": status["message"]}, f"{status['message']}.")
    return station.wait_for(lambda now: now["outbox_depth"] == 0)


def _moved_on(stops: int) -> Callable[[dict[str, Any]], bool]:
    return lambda now: now["waypoints"] > stops or now["survey"] in ("idle", "paused")


class _Dashboard:
    def __init__(self, show: Show) -> None:
        self.alerts: list[Alert] = []
        self.station_left = threading.Event()
        self._show = show

    def on_message(self, topic: str, payload: bytes) -> None:
        if topic.endswith("/available") and payload == b"offline":
            self.station_left.set()
        elif topic.endswith("/alerts"):
            alert = json.loads(payload)
            self.alerts.append(alert)
            place = "an unknown place"
            if alert["lat"] is not None:
                place = "{lat:.6f}, {lon:.6f} (within {error_m:.1f} m)".format(**alert)
            if advice := alert["advice"]:
                first = advice["actions"][0]
                place += f". Urgency {advice['urgency']}: {first['action']} ({first['label']})"
            self._show(
                {"event": "alert", "alert": alert},
                f"  ALERT {alert['event']:<6} {alert['disease']} at {place}",
            )


def _draw(picture: Path, folder: Path, sim: Simulator, alerts: list[Alert]) -> None:
    field = sim.field
    with Store(folder) as store:
        belief = BeliefMap.of(field.record, store.field_observations(field.record.name))
    latest = {alert["id"]: alert for alert in alerts}.values()
    save_flight_picture(
        picture,
        field.record,
        belief,
        truth=[
            (
                patch.disease,
                field.frame.shape_to_lonlat(Point(patch.centre_xy).buffer(patch.radius_m)),
            )
            for patch in field.patches
        ],
        alerts=[
            (alert["disease"], LatLon(alert["lat"], alert["lon"]))
            for alert in latest
            if alert["event"] != "end" and alert["lat"] is not None
        ],
        path=[LatLon(*state.position[:2]) for state in sim.track],
        stops=[LatLon(*shot.position[:2]) for shot in sim.shots],
        title=f"Simulated {field.record.crop} survey ({sim.imagery})",
    )
