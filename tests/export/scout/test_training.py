import json

import numpy as np
import onnx
import onnxruntime
import pytest
import tensorrt_rtx
import torch

from edge.errors import UserError
from edge.scout.policy import load_policy
from edge.scout.policy.dqn import SHIPPED
from edge.vision.backends.builder import build_engine
from export.cli.scout import scout, scout_eval
from export.scout.environment import ScoutEnv
from export.scout.evaluation import MEASURES, VALIDATION, compare, known_mean, score, suite_flights
from export.scout.network import TEMPERATURE, QNetwork, export_onnx


def test_training_repeats_and_its_model_can_be_compared(tmp_path, capsys):
    for run in ("first", "second"):
        scout(tmp_path / run, steps=1000, seed=3)
    model = tmp_path / "first" / "dqn.onnx"
    assert model.read_bytes() == (tmp_path / "second" / "dqn.onnx").read_bytes()
    assert (tmp_path / "first" / "training.png").read_bytes().startswith(b"\x89PNG")

    capsys.readouterr()
    scout_eval("small", fields=2, model=model, picture=tmp_path / "paths.png", as_json=True)
    assert (tmp_path / "paths.png").read_bytes().startswith(b"\x89PNG")
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [line["policy"] for line in lines] == [
        "dqn",
        "greedy",
        "grid_then_greedy",
        "rows",
        "grid",
        "random",
    ]
    for line in lines:
        for name in ("cells", "foci", "map_error"):
            low, high = line["intervals"][name]
            assert 0 <= low <= line[name] <= high <= 1


def test_an_unknown_suite_lists_the_choices():
    with pytest.raises(UserError, match="clustered, useful"):
        scout_eval("big")


def test_a_file_that_is_no_policy_is_refused(tmp_path):
    (tmp_path / "dqn.onnx").write_text("weights")
    with pytest.raises(UserError, match="not a policy"):
        scout_eval(model=tmp_path / "dqn.onnx")


def test_onnx_matches_torch_and_masked_candidates_lose(tmp_path):
    torch.manual_seed(0)
    network = QNetwork()
    torch.nn.init.normal_(network.heads.weight, std=0.3)
    export_onnx(network, tmp_path / "dqn.onnx")
    inputs = {name: value[None] for name, value in ScoutEnv().reset(seed=1)[0].items()}
    inputs["mask"][0, :3] = 1, 0, 0
    (served,) = onnxruntime.InferenceSession(tmp_path / "dqn.onnx").run(None, inputs)
    trained = network(**{name: torch.from_numpy(value) for name, value in inputs.items()})
    values = trained.q((trained.advantage / TEMPERATURE).softmax(1)).detach()
    np.testing.assert_allclose(served, values, rtol=1e-3, atol=1e-4)
    assert served[inputs["mask"] == 0].max() < served[inputs["mask"] == 1].min() - 100


def test_the_shipped_graph_is_static_and_builds_in_tensorrt():
    model = onnx.load(SHIPPED)
    assert [opset.version for opset in model.opset_import] == [17]
    assert all(d.dim_value for i in model.graph.input for d in i.type.tensor_type.shape.dim)
    assert len(build_engine(tensorrt_rtx, SHIPPED, b"")[0]) > 10_000


def test_the_shipped_weights_still_fit_the_belief_map_and_candidates():
    policies = {name: load_policy(name) for name in ("dqn", "greedy")}
    flown = compare(suite_flights("clustered", 45, VALIDATION), policies)
    assert score(flown["dqn"]) > score(flown["greedy"])
    assert known_mean(flown["dqn"][:, MEASURES.index("incidence_held")]) >= 0.85
