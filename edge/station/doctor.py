"""The go/no-go list. To add a line, write a function that yields findings and list it in CHECKS."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from edge import clock
from edge.errors import UserError
from edge.mqtt.connection import Broker, Connection
from edge.settings.station import Settings
from edge.station import board, control
from edge.station.gps_time import EARLIEST_UTC_S
from edge.station.heat import level_at
from edge.vision.backends import BackendError, wants_gpu
from edge.vision.backends.ladder import open_gpu
from edge.vision.preparation import crops_with_bundles, inspect

Result = Literal["go", "warning", "no_go"]

_LEAST_DISK_MB, _LOW_DISK_MB = 500, 5000
_BROKER_WAIT_S = 3.0
_PREPARE = "Run `cropscout models prepare`."
_FLYING = ("surveying", "returning", "halting", "listening")


@dataclass(frozen=True)
class Finding:
    check: str
    result: Result
    detail: str
    remedy: str | None = None


@dataclass(frozen=True)
class Patient:
    settings: Settings
    status: control.Reply | None
    """The running daemon's, if there is one."""


def examine(settings: Settings, status: control.Reply | None = None) -> Iterator[Finding]:
    """Every line of the list. The daemon passes its own `status`; anyone else's is asked for."""
    if status is None:
        with contextlib.suppress(UserError):
            status = control.ask(settings.state_dir, "status")
    for check in CHECKS:
        yield from check(Patient(settings, status))


def backend(patient: Patient) -> Iterator[Finding]:
    wanted = patient.settings.vision.backend
    if wanted != "auto" and not wants_gpu(wanted):
        yield Finding("backend", "go", f"the CPU, as vision.backend is {wanted}")
    elif not wants_gpu(wanted) and not board.is_jetson():
        yield Finding("backend", "go", "the CPU; TensorRT is not installed")
    else:
        try:
            trt, device = open_gpu()
            yield Finding("backend", "go", f"TensorRT {trt.__version__}, {device.identity()[1]}")
        except BackendError as error:
            yield Finding(
                "backend",
                "warning" if wanted == "auto" else "no_go",
                f"the GPU cannot be used: {error}",
                "Install JetPack's python3-libnvinfer, run deploy/jetson/install.sh again, and "
                "join the groups video and render.",
            )
    for reason in patient.status["stepped_down"] if patient.status else ():
        remedy = "Run `cropscout models prepare`, then restart the station."
        yield Finding("backend", "warning", f"the station stepped down. {reason}", remedy)


def models(patient: Patient) -> Iterator[Finding]:
    if patient.status and patient.status["survey"] in _FLYING:
        # A second copy of the models would take memory and time from the survey.
        yield Finding("models", "go", f"in use on {patient.status['backend']}")
        return
    for crop in crops_with_bundles(patient.settings):
        ready = inspect(crop, patient.settings)
        if ready.problem:
            yield Finding("models", "no_go", f"{crop}: {ready.problem}", _PREPARE)
            continue
        slower = [
            f"{role} passed over {reason}"
            for role, stage in ready.stages.items()
            for reason in stage.passed_over
        ]
        ways = " and ".join(sorted({str(stage) for stage in ready.stages.values()}))
        detail = f"{ready.model} gives its reference outputs on {ways}"
        if slower:
            remedy = "Try again with `cropscout models prepare`, or change vision.precision."
            yield Finding("models", "warning", "; ".join([detail, *slower]), remedy)
        else:
            yield Finding("models", "go", detail)


def disk(patient: Patient) -> Iterator[Finding]:
    folder = patient.settings.state_dir
    try:
        free_mb = board.free_disk_mb(folder)
        writable = not folder.exists() or os.access(folder, os.W_OK)
    except PermissionError:
        free_mb, writable = 0, False
    detail = f"{free_mb / 1000:.1f} GB free for {folder}"
    if not writable:
        remedy = "Join the group cropscout and log in again, or give another --state."
        yield Finding("disk", "no_go", f"you cannot write to {folder}", remedy)
    elif free_mb < _LOW_DISK_MB:
        result: Result = "no_go" if free_mb < _LEAST_DISK_MB else "warning"
        yield Finding("disk", result, detail, f"Move old logs out of {folder / 'tlogs'}.")
    else:
        yield Finding("disk", "go", detail)


def temperature(patient: Patient) -> Iterator[Finding]:
    settings = patient.settings.board
    chip_c = board.chip_temperature_c(settings.thermal_dir)
    if chip_c is None:
        hottest_c = board.temperature_c(settings.thermal_dir)
        yield Finding("temperature", "go", f"{hottest_c:.0f} C" if hottest_c else "no sensor")
        return
    level = level_at(chip_c, settings.hot_c, patient.status["heat"] if patient.status else "normal")
    remedy = "Shade the station, clear its fan, or choose a lower power mode."
    if level == "normal":
        yield Finding("temperature", "go", f"{chip_c:.0f} C")
    elif level == "hot":
        yield Finding("temperature", "warning", f"{chip_c:.0f} C: work is being shed", remedy)
    else:
        yield Finding("temperature", "no_go", f"{chip_c:.0f} C: too hot to survey", remedy)


def power_mode(patient: Patient) -> Iterator[Finding]:
    mode = board.power_mode()
    if mode is None and board.is_jetson():
        yield Finding("power_mode", "warning", "unknown", "See why `nvpmodel -q` fails.")
    elif mode and mode.removeprefix("MODE_").split("_")[0] in ("7W", "10W"):
        remedy = "If the supply allows, choose a higher mode with `sudo nvpmodel -m NUMBER`."
        yield Finding("power_mode", "warning", f"{mode}, which slows analysis", remedy)
    else:
        yield Finding("power_mode", "go", mode or "not a Jetson")


def time_of_day(patient: Patient) -> Iterator[Finding]:
    now = f"{clock.utc_now():%Y-%m-%d %H:%M} UTC"
    remedy = (
        "Run the station until the aircraft has a GPS fix, connect to a network, or use "
        "`sudo timedatectl set-time`."
    )
    if clock.is_synchronised():
        yield Finding("clock", "go", f"{now}, from the network")
    elif patient.status and patient.status["clock"] == "gps":
        yield Finding("clock", "go", "records take UTC from the aircraft's GPS")
    elif time.time() < EARLIEST_UTC_S:
        yield Finding("clock", "no_go", f"{now} cannot be right", remedy)
    else:
        yield Finding("clock", "warning", f"{now}, which nothing has confirmed", remedy)


def broker(patient: Patient) -> Iterator[Finding]:
    mqtt = patient.settings.mqtt
    try:
        _log_in(Broker.of(mqtt), patient.settings.station)
    except UserError as error:
        yield Finding("broker", "no_go", "the station cannot read its login", str(error))
    except OSError as error:
        yield Finding(
            "broker",
            "warning",
            f"{mqtt.host}:{mqtt.port}: {error.strerror or error}. Alerts will wait in the outbox",
            "Start the broker (`sudo systemctl start mosquitto`), or correct the mqtt settings.",
        )
    else:
        yield Finding("broker", "go", f"{mqtt.host}:{mqtt.port} accepts the station")


def _log_in(address: Broker, station: str) -> None:
    # With the station's own client id or will, dashboards would see it go offline.
    will = (f"cropscout/{station}/doctor", "")
    with contextlib.closing(Connection(address, f"cropscout-doctor-{os.getpid()}", will)) as link:
        deadline_s = time.monotonic() + _BROKER_WAIT_S
        while link.waiting:
            if time.monotonic() > deadline_s:
                raise TimeoutError("it does not answer")
            link.pump(0.1)
        link.disconnect()


CHECKS: list[Callable[[Patient], Iterator[Finding]]] = [
    backend,
    models,
    disk,
    temperature,
    power_mode,
    time_of_day,
    broker,
]
