import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import onnx
import pytest
import tensorrt_rtx

from edge.settings.station import Settings
from edge.vision.backbone import joined_graph
from edge.vision.backends import BackendError, builder, engines
from edge.vision.backends.agreement import check_agreement, probes
from edge.vision.backends.cpu import CpuGraph
from edge.vision.backends.engines import build_in_child, save_batches
from edge.vision.backends.graph import input_specs
from edge.vision.bundle import MANIFEST_NAME, SHIPPED, read_manifest
from tests.support.jetpack import check_fits_jetpack_6
from tests.support.mosquitto import wait_until
from tests.support.pretend_gpu import ENGINE_MAGIC
from tests.support.true_half import TrueHalf

# The recommender takes any number of fields at once, and only ever runs on the CPU.
SHIPPED_GRAPHS = sorted(path for path in SHIPPED.rglob("*.onnx") if path.stem != "recommender")
every_shipped_graph = pytest.mark.parametrize(
    "path", SHIPPED_GRAPHS, ids=lambda path: path.relative_to(SHIPPED).as_posix()
)


def builds():
    """Each precision of each graph. Crops share their networks, so one stands for the others."""
    seen = set()
    for path in SHIPPED_GRAPHS:
        operators = tuple(node.op_type for node in onnx.load(path).graph.node)
        lowered = operators not in seen and path.stem not in ("enhancement", "dqn")
        seen.add(operators)
        for precision in ("fp32", "fp16", "int8") if lowered else ("fp32",):
            yield pytest.param(path, precision, id=f"{path.parent.name}-{path.stem}-{precision}")


def joined(path):
    if (path.parent / MANIFEST_NAME).exists():
        file = read_manifest(path.parent).graphs[path.stem]
        if file.backbone:
            return joined_graph(path, file, None, Settings().cache_dir)
    return path


def test_shipped_graphs_are_found():
    assert {"screener", "enhancement", "classifier", "dqn"} <= {p.stem for p in SHIPPED_GRAPHS}


@pytest.mark.timeout(600)
@pytest.mark.parametrize(("path", "precision"), list(builds()))
def test_a_shipped_graph_builds_for_jetpack_6(path, precision, tmp_path):
    whole = joined(path)
    batches = probes(input_specs(whole))
    save_batches(batches, tmp_path / builder.CALIBRATION)
    build_in_child(tensorrt_rtx, whole, precision, tmp_path)
    assert (tmp_path / builder.ENGINE).read_bytes().startswith(ENGINE_MAGIC)
    if precision != "fp32":
        check_fits_jetpack_6(tmp_path / whole.name)
    if precision == "fp16":
        rounded = TrueHalf(tmp_path / whole.name)
        check_agreement(rounded, CpuGraph(whole), input_specs(whole), precision)


@every_shipped_graph
def test_a_shipped_graph_keeps_to_what_jetpack_6_supports(path):
    check_fits_jetpack_6(path)


def test_a_refused_graph_gives_the_parsers_reason(graph_path, tmp_path):
    graph_path.write_bytes(graph_path.read_bytes().replace(b"MatMul", b"MadeUp"))
    with pytest.raises(BackendError, match=r"(?s)cannot read small\.onnx.*MadeUp"):
        build_in_child(tensorrt_rtx, graph_path, "fp32", tmp_path)
    assert not (tmp_path / "engine").exists()


@pytest.mark.parametrize(
    ("source", "limit_s", "message"),
    [
        ("import os; os.kill(os.getpid(), 9)", 200, "died of signal 9"),
        ("import time; time.sleep(200)", 0.2, "took over"),
    ],
)
def test_a_builder_that_dies_or_hangs_is_survived(
    source, limit_s, message, graph_path, tmp_path, monkeypatch
):
    (tmp_path / "faulty.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(engines, "BUILD_TIMEOUT_S", limit_s)
    with pytest.raises(BackendError, match=message):
        build_in_child(SimpleNamespace(__name__="faulty"), graph_path, "fp32", tmp_path)


def test_a_build_ends_with_the_station(graph_path, tmp_path, monkeypatch):
    noted = tmp_path / "pid"
    (tmp_path / "endless.py").write_text(
        f"import os, time; open({str(noted)!r}, 'w').write(str(os.getpid())); time.sleep(90)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    program = (
        "import pathlib, types; from edge.vision.backends.engines import build_in_child;"
        f"here = pathlib.Path({str(tmp_path)!r});"
        "build_in_child(types.ModuleType('endless'), here, 'fp32', here)"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as station:
        pid = wait_until(lambda: noted.exists() and noted.read_text())
        station.kill()
    wait_until(lambda: not Path(f"/proc/{pid}/cwd").exists(), "the build to end")
