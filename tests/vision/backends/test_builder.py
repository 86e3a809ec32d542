from types import SimpleNamespace

import pytest
import tensorrt_rtx

from edge.vision.backbone import joined_graph
from edge.vision.backends import BackendError, engines
from edge.vision.backends.engines import build_in_child
from edge.vision.bundle import MANIFEST_NAME, SHIPPED, read_manifest
from tests.support.jetpack import check_fits_jetpack_6
from tests.support.pretend_gpu import ENGINE_MAGIC

SHIPPED_GRAPHS = sorted(SHIPPED.rglob("*.onnx"))
every_shipped_graph = pytest.mark.parametrize(
    "path", SHIPPED_GRAPHS, ids=lambda path: path.relative_to(SHIPPED).as_posix()
)


def test_shipped_graphs_are_found():
    assert {"screener", "enhancement", "classifier", "dqn"} <= {p.stem for p in SHIPPED_GRAPHS}


@every_shipped_graph
def test_a_shipped_graph_builds(path, tmp_path):
    if (path.parent / MANIFEST_NAME).exists():
        file = read_manifest(path.parent).graphs[path.stem]
        if file.backbone:
            path = joined_graph(path, file, None, tmp_path)
    build_in_child(tensorrt_rtx, path, tmp_path / "engine")
    assert (tmp_path / "engine").read_bytes().startswith(ENGINE_MAGIC)


@every_shipped_graph
def test_a_shipped_graph_keeps_to_what_jetpack_6_supports(path):
    check_fits_jetpack_6(path)


def test_a_refused_graph_gives_the_parsers_reason(graph_path, tmp_path):
    graph_path.write_bytes(graph_path.read_bytes().replace(b"MatMul", b"MadeUp"))
    with pytest.raises(BackendError, match=r"(?s)cannot read small\.onnx.*MadeUp"):
        build_in_child(tensorrt_rtx, graph_path, tmp_path / "engine")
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
        build_in_child(SimpleNamespace(__name__="faulty"), graph_path, tmp_path / "engine")
