"""`cropscout sim`."""

import contextlib
import json
import math
import shlex
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge.cli.common import Config, CropName, Json, State, parse_crop, read_settings, show
from edge.errors import UserError
from edge.sim.options import AutopilotName, Mount, SimOptions, Transfer

if TYPE_CHECKING:
    from edge.sim.simulator import Simulator
    from edge.sim.vehicle import TrueState


def _help(text: str) -> Any:
    return typer.Option(help=text)


def sim(
    address: Annotated[
        str, _help("udpout:HOST:PORT sends there; udpin:HOST:PORT and tcp:HOST:PORT listen.")
    ] = SimOptions.address,
    autopilot: Annotated[AutopilotName, _help("Whose behaviour to copy.")] = SimOptions.autopilot,
    crop: CropName = SimOptions.crop,
    photos: Annotated[Path | None, _help("Lay the canopy from <label>/*.jpg in here.")] = None,
    seed: Annotated[int, _help("Chooses the field, its disease and the noise.")] = SimOptions.seed,
    area_ha: Annotated[float, _help("The field's size.")] = SimOptions.area_ha,
    field_out: Annotated[
        Path | None, _help("Where to write the boundary. By default, in the state folder.")
    ] = None,
    mission: Annotated[
        bool, typer.Option("--mission", help="The pilot flies a lawn-mower mission.")
    ] = False,
    no_pilot: Annotated[
        bool, typer.Option("--no-pilot", help="Wait on the ground for any ground station.")
    ] = False,
    mount: Annotated[Mount, _help("How the camera is held.")] = SimOptions.mount,
    transfer: Annotated[Transfer, _help("How stills are fetched.")] = SimOptions.transfer,
    speedup: Annotated[float, _help("Simulated seconds in a real one.")] = SimOptions.speedup,
    loss: Annotated[float, _help("Share of packets lost, each way.")] = SimOptions.loss,
    jitter_s: Annotated[float, _help("The longest delay, each way.")] = SimOptions.jitter_s,
    wind_m_s: Annotated[float, _help("Mean wind speed.")] = SimOptions.wind_m_s,
    wind_from_deg: Annotated[float, _help("Wind direction.")] = SimOptions.wind_from_deg,
    endurance_min: Annotated[float, _help("Battery life in a hover.")] = SimOptions.endurance_min,
    gps_error_m: Annotated[float, _help("GPS error; 0 for none.")] = SimOptions.gps_error_m,
    shutter_lag_s: Annotated[float, _help("From trigger to exposure.")] = SimOptions.shutter_lag_s,
    signing_key_file: Annotated[
        Path | None, _help("Sign with this key (64 hex digits) or passphrase.")
    ] = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Simulate a drone and camera over a diseased field, until interrupted.

    Example: cropscout sim --autopilot px4 --photos leaves/val
    """
    from edge.link.signing import read_key
    from edge.sim.simulator import Simulator

    if mission and no_pilot:
        raise UserError("--mission needs the pilot. Leave out --mission or --no-pilot.")
    settings = read_settings(config, state)
    options = SimOptions(
        address=address,
        autopilot=autopilot,
        seed=seed,
        crop=parse_crop(crop),
        photos=photos,
        area_ha=area_ha,
        pilot="none" if no_pilot else "mission" if mission else "guided",
        mount=mount,
        transfer=transfer,
        speedup=speedup,
        loss=loss,
        jitter_s=jitter_s,
        wind_m_s=wind_m_s,
        wind_from_deg=wind_from_deg,
        endurance_min=endurance_min,
        gps_error_m=gps_error_m,
        shutter_lag_s=shutter_lag_s,
        signing_key=read_key(signing_key_file, "--signing-key-file") if signing_key_file else None,
    )
    shared = [f"--{name}={path}" for name, path in (("config", config), ("state", state)) if path]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), Simulator(options) as simulator:
        boundary = field_out or settings.state_dir / "sim-field.geojson"
        _write_boundary(simulator, boundary)
        _introduce(simulator, boundary, shared, as_json)
        _narrate(simulator, as_json)


def _write_boundary(simulator: "Simulator", path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(simulator.field.geojson()))
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror}. Give another --field-out."
        ) from error


def _introduce(simulator: "Simulator", boundary: Path, shared: list[str], as_json: bool) -> None:
    options, field = simulator.options, simulator.field
    naming = f"--name sim --crop {options.crop} --canopy-height-m {field.canopy_height_m:g}"
    how = "--listen-only" if options.pilot == "mission" else "--highest-ground-m 0"
    commands = [
        ["field", "add", str(boundary), *naming.split()],
        ["run"],
        ["survey", "start", "--field", "sim", *how.split()],
    ]
    lines = [
        f"Simulating {options.autopilot} on {options.address}, over {options.area_ha:g} ha of "
        f"{options.crop} with {len(field.patches)} patches of disease.",
        f"Frames are composed from the photos in {options.photos}."
        if options.photos
        else "Leaves and lesions are painted: results say nothing about accuracy on real crops.",
        "Next, in other terminals:",
        *("  " + shlex.join(["cropscout", *command, *shared]) for command in commands),
    ]
    record = {
        "address": options.address,
        "imagery": simulator.imagery,
        "boundary": str(boundary),
        "canopy_height_m": field.canopy_height_m,
        "patches": [
            {"disease": patch.disease, **patch.centre._asdict(), "radius_m": patch.radius_m}
            for patch in field.patches
        ],
    }
    show(record, "\n".join(lines), as_json)


def _narrate(simulator: "Simulator", as_json: bool) -> None:
    told: dict[str, Any] = {}

    def has_changed() -> bool:
        return _situation(simulator.state) != told

    while True:
        simulator.wait_until(has_changed, math.inf)
        now = simulator.state
        told = _situation(now)
        words = [
            f"{now.mode} mode",
            "armed" if now.armed else "disarmed",
            "on the ground" if now.landed else "in the air",
            *(f"failsafe: {hazard}" for hazard in sorted(now.failsafes)),
        ]
        show(
            {"at_s": round(now.at_s, 1), **told}, f"{now.at_s:6.0f} s  {', '.join(words)}", as_json
        )


def _situation(now: "TrueState") -> dict[str, Any]:
    failsafes = sorted(now.failsafes)
    return {"mode": now.mode, "armed": now.armed, "landed": now.landed, "failsafes": failsafes}
