"""What a Jetson shows of itself."""


def set_zone(thermal_dir, temperature_c, kind="tj-thermal"):
    zone = thermal_dir / f"thermal_zone-{kind}"
    zone.mkdir(exist_ok=True)
    (zone / "type").write_text(f"{kind}\n")
    (zone / "temp").write_text(f"{round(temperature_c * 1000)}\n")
    return zone


def give_power_mode(folder, monkeypatch, mode):
    program = folder / "nvpmodel"
    program.write_text(f"#!/bin/sh\n[ \"$*\" = -q ] && printf 'NV Power Mode: {mode}\\n1\\n'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
