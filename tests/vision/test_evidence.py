import pytest

from edge.vision.calls import Call, make_call
from edge.vision.evidence import Evidence, confirm
from edge.vision.manifest import Disease

DISEASES = {
    "rust": Disease(coarsest_gsd_mm=0.5),
    "blight": Disease(coarsest_gsd_mm=2),
    "spot": Disease(coarsest_gsd_mm=0.5, may_be=("rust",)),
}


def weighed(labels, suspects=None):
    evidence = Evidence(DISEASES, tiles_needed=3)
    suspects = suspects or {"rust": range(len(labels))}
    confirm(evidence, suspects, lambda tile: Call(labels[tile], 0.9), most_tiles=16)
    return evidence


@pytest.mark.parametrize(
    ("labels", "found"),
    [
        (["rust"] + ["healthy"] * 9, []),
        (["rust", "blight", "spot", "uncertain"], []),
        (["healthy", "rust", "not_crop", "rust", "rust"], ["rust"]),
        (["blight", "rust"] * 3 + ["rust"] * 9, ["rust"]),
        (["blight", "rust"] * 8, ["blight", "rust"]),
        (["spot", "rust"] * 8, ["rust"]),
    ],
)
def test_only_tiles_that_agree_name_a_disease(labels, found):
    assert weighed(labels).found() == found


def test_work_stops_when_the_name_is_settled_and_is_bounded_otherwise():
    assert len(weighed(["rust"] * 40).calls) == 4
    assert len(weighed(["healthy"] * 40).calls) == 16


def test_a_few_strong_tiles_do_not_outvote_the_many():
    labels = ["blight"] * 4 + ["rust"] * 20
    assert weighed(labels, {"blight": range(4), "rust": range(4, 24)}).found() == ["rust"]


@pytest.mark.parametrize(
    ("probability", "call"),
    [
        ({"healthy": 0.25, "rust": 0.625, "spot": 0.125}, Call("rust", 0.625)),
        ({"healthy": 0.25, "rust": 0.25, "spot": 0.5}, Call("spot", 0.75)),
        ({"healthy": 0.35, "rust": 0.33, "spot": 0.32}, Call("uncertain", None)),
        ({"uncertain": 0.9, "rust": 0.1}, Call("uncertain", None)),
    ],
)
def test_calls(probability, call):
    assert make_call(probability, DISEASES, 0.4) == call
