"""The pack and the installer, always into a scratch root and with no network."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from edge.sim.options import SimOptions
from edge.sim.simulator import Simulator
from edge.station import control
from edge.store import Store
from tests.support.python310 import python310

CHECKOUT = Path(__file__).parents[2]
JETSON = CHECKOUT / "deploy" / "jetson"
OFFLINE = ("unshare", "--map-root-user", "--net")
UV_PIP = (sys.executable, "-m", "uv", "pip")
ON_JETPACK_6 = [
    "tests/station/test_daemon.py::"
    "test_a_survey_completes_with_a_fifth_of_all_packets_lost[ardupilot-http]",
    "tests/geo/test_terrain.py",
    "tests/settings",
    "tests/store/test_store.py",
    "tests/survey/test_summary.py",
    "tests/vision/test_images.py",
]


def run(*command, status=0, text=None, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    result = subprocess.run(
        list(map(str, command)),
        input=text,
        capture_output=True,
        text=True,
        cwd=CHECKOUT,
        env=environment | {key: str(value) for key, value in variables.items()},
    )
    assert result.returncode == status, result.stdout[-6000:] + result.stderr[-6000:]
    return result.stderr if status else result.stdout


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_every_dependency_has_an_aarch64_wheel_for_both_jetpacks():
    def resolve(jetpack, python, glibc, cuda):
        return run(
            *(*UV_PIP, "compile", "pyproject.toml", "-", "--only-binary", ":all:"),
            *("--constraints", JETSON / f"constraints-jetpack{jetpack}.txt"),
            *("--python", sys.executable, "--python-version", python),
            *("--python-platform", f"aarch64-manylinux_2_{glibc}"),
            text=cuda,
        )

    with ThreadPoolExecutor() as pool:
        six = pool.submit(resolve, 6, "3.10", 35, "cuda-python")
        seven = pool.submit(resolve, 7, "3.12", 39, "cuda-bindings")
    assert "cuda-python==12.6." in six.result()
    assert "cuda-bindings==13.0." in seven.result()
    for pins in (six.result(), seven.result()):
        assert "numpy==1.26." in pins
        assert "torch==" not in pins


@pytest.mark.timeout(1200)
def test_a_board_with_no_network_installs_starts_flies_upgrades_and_uninstalls(tmp_path):
    pack, root = tmp_path / "the pack", tmp_path / "root"
    options = ("--no-broker", "--arch", os.uname().machine)
    run(JETSON / "pack.sh", 6, pack, *options, PYTHON=sys.executable)
    (root / "etc").mkdir(parents=True)
    (root / "etc/nv_tegra_release").write_text("# R36 (release), REVISION: 4.3, GCID: 38968081\n")
    python = python310(tmp_path / "python")

    def install(*options, status=0):
        command = ("bash", pack / "install.sh", "--root", root, "--python", python, *options)
        # No model is cached there, and compiling every library would double the time.
        return run(*OFFLINE, *command, status=status, HF_HOME=tmp_path / "hub", PIP_COMPILE=0)

    output = install("--hotspot")
    assert "would run: systemctl restart cropscout" in output
    keeps_its_secrets(root, output)
    with Store(root / "var/lib/cropscout") as store:
        store.fields.add(Simulator(SimOptions()).field.record)
    venv_python = (root / "opt/cropscout/bin").resolve() / "python"
    run(*UV_PIP, "uninstall", "--python", venv_python, "openvino")  # A Jetson has none.

    starts_with_no_network(root, tmp_path)
    run(*UV_PIP, "install", "--python", venv_python, "pytest", "pytest-timeout", "hypothesis")
    assert run(venv_python, "-c", "import numpy; print(numpy.__version__)").startswith("1.26")
    quietly = ("-q", "-p", "no:cacheprovider", "--basetemp", tmp_path / "tests")
    run(venv_python, "-m", "pytest", *quietly, *ON_JETPACK_6, XDG_CACHE_HOME=root / "var/cache")

    with (root / "etc/cropscout/station.yaml").open("a") as settings:
        settings.write("station: north-barn\n")
    kept = files(root / "etc") | files(root / "var/lib")
    with control.serve(root / "var/lib/cropscout", {"status": lambda: {"survey": "surveying"}}):
        assert "A survey is under way" in install("--uninstall", status=2)
    (root / "opt/cropscout/release-older/bin").mkdir(parents=True)
    (root / "opt/cropscout/bin").unlink()
    (root / "opt/cropscout/bin").symlink_to("release-older/bin")
    output = install("--hotspot")
    assert ("restart cropscout" in output, "restart mosquitto" in output) == (True, False)
    assert list(root.glob("opt/cropscout/release-*")) == [venv_python.parents[1]]
    assert files(root / "etc") | files(root / "var/lib") == kept

    next(pack.glob("wheels/numpy*")).write_bytes(b"cut short")
    assert "The pack is damaged" in install(status=2)
    install("--uninstall")
    left = files(root)
    assert left.items() <= kept.items()
    removed = {path.name for path in kept.keys() - left.keys()}
    assert removed == {
        *("cropscout.service", "cropscout-hotspot.nmconnection"),
        *("cropscout.conf", "cropscout.acl", "cropscout.passwords"),
    }
    shutil.rmtree(pack)


def keeps_its_secrets(root, output):
    secrets = {path.read_text().strip() for path in root.glob("etc/cropscout/*.password")}
    assert [len(secret) for secret in secrets] == [20] * 4
    assert not any(secret in output for secret in secrets)
    for path in files(root / "etc"):
        if any(secret in path.read_text() for secret in secrets):
            assert path.suffix in (".password", ".nmconnection")
            assert path.stat().st_mode & 0o007 == 0
    run("systemd-sysusers", "--dry-run", "--root", root)


def starts_with_no_network(root, tmp_path):
    program = (sys.executable, "-m", "tests.support.first_start", root)
    report = json.loads(run(*OFFLINE, *program, HF_HOME=tmp_path / "hub"))
    assert [report["doctor"][check] for check in ("models", "broker")] == ["go", "go"]
    assert "authorized" in report["stranger"]
    assert report["exit"] == 0


@pytest.mark.parametrize(
    ("release", "options", "message"),
    [
        ("# R35 (release)", [], "not JetPack 6 or 7"),
        ("# R39 (release)", ["--python", "/bin/false"], "needs Python 3.12"),
        ("", ["--jetpack", "5"], "must be 6 or 7"),
        ("", ["--hotpot"], "Unknown option"),
    ],
)
def test_the_installer_refuses_before_it_changes_anything(release, options, message, tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/nv_tegra_release").write_text(release)
    assert message in run(JETSON / "install.sh", "--root", tmp_path, *options, status=2)
    assert len(list(tmp_path.rglob("*"))) == 2


def test_the_broker_takes_a_password_that_was_edited_while_the_clock_was_behind(tmp_path):
    def set_up_broker():
        steps = 'source "$1"; read_options --root "$2"; set_up_broker'
        return run("bash", "-c", steps, "bash", JETSON / "install.sh", tmp_path)

    set_up_broker()
    password = tmp_path / "etc/cropscout/sensors.password"
    password.write_text("a new one\n")
    os.utime(password, (0, 0))
    assert "restart mosquitto" in set_up_broker()
    assert "restart mosquitto" not in set_up_broker()
    lines = (tmp_path / "etc/mosquitto/cropscout.passwords").read_text().splitlines()
    logins = dict(line.split(":") for line in lines)
    assert list(logins) == ["cropscout", "dashboard", "sensors"]
    rounds, salt, digest = logins["sensors"].split("$")[2:]
    expected = hashlib.pbkdf2_hmac("sha512", b"a new one", base64.b64decode(salt), int(rounds))
    assert base64.b64decode(digest) == expected
