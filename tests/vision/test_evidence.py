import pytest

from edge.vision.calls import Call, close_up_call, tile_call
from edge.vision.evidence import Evidence, confirm
from edge.vision.manifest import Disease, Manifest, Thresholds

DISEASES = {
    "rust": Disease(coarsest_gsd_mm=0.5),
    "blight": Disease(coarsest_gsd_mm=2),
    "curl": Disease(coarsest_gsd_mm=1, has_lesions=False),
    "spot": Disease(coarsest_gsd_mm=0.5, may_be=("rust",)),
}


def weighed(labels, suspects=None):
    evidence = Evidence(DISEASES, tiles_needed=3, frame_tiles=250)
    suspects = suspects or {"rust": range(len(labels))}
    confirm(evidence, suspects, lambda tile: Call(labels[tile], 0.9), enough_tiles=16)
    return evidence


@pytest.mark.parametrize(
    ("labels", "found"),
    [
        (["rust"] + ["healthy"] * 9, []),
        (["rust", "blight", "spot", "uncertain"], []),
        (["healthy", "rust", "not_crop", "rust", "rust"], ["rust"]),
        (["blight", "rust"] * 3 + ["rust"] * 9, ["rust"]),
        (["blight", "rust"] * 8, ["blight", "rust"]),
        (["blight"] * 5 + ["rust"] * 4, ["blight"]),
        (["spot", "rust"] * 8, ["rust"]),
        (["spot"] * 9, []),
        (["spot"] * 10, ["spot"]),
    ],
)
def test_only_tiles_that_agree_name_a_disease(labels, found):
    assert weighed(labels).found() == found


def test_tiles_are_left_out_only_once_a_disease_is_found():
    assert len(weighed(["rust"] * 40).calls) == 16
    assert len(weighed(["healthy"] * 40).calls) == 40
    assert weighed(["healthy"] * 37 + ["rust"] * 3).found() == ["rust"]


def test_a_second_name_must_hold_over_a_larger_sample():
    assert weighed(["blight", "rust"] * 8 + ["blight"] * 30).found() == ["blight"]


def test_a_misnamed_lesion_among_a_disease_is_that_disease_with_less_confidence():
    findings = weighed(["rust"] * 6 + ["blight", "curl", "healthy"]).findings()
    assert findings == {**dict.fromkeys(range(6), Call("rust", 0.9)), 6: Call("rust", 0.9 * 6 / 8)}


def test_a_few_strong_tiles_do_not_outvote_the_many():
    labels = ["blight"] * 4 + ["rust"] * 20
    assert weighed(labels, {"blight": range(4), "rust": range(4, 24)}).found() == ["rust"]


UNSURE = Call("uncertain", None)


@pytest.mark.parametrize(
    ("odds", "close_up", "tile"),
    [
        ({"healthy": 0.125, "rust": 0.75, "spot": 0.125}, Call("rust", 0.75), Call("rust", 0.75)),
        ({"healthy": 0.25, "rust": 0.25, "spot": 0.5}, Call("spot", 0.75), Call("spot", 0.75)),
        ({"rust": 0.375, "blight": 0.3125, "spot": 0.3125}, Call("rust", 0.375), UNSURE),
        ({"healthy": 0.35, "rust": 0.33, "spot": 0.32}, UNSURE, UNSURE),
        ({"rust": 0.4, "healthy": 0.3, "not_crop": 0.3}, UNSURE, UNSURE),
        ({"uncertain": 0.9, "rust": 0.1}, UNSURE, UNSURE),
    ],
)
def test_calls(odds, close_up, tile):
    manifest = Manifest.model_construct(diseases=DISEASES, thresholds=Thresholds())
    odds = dict.fromkeys(DISEASES, 0) | odds
    assert (close_up_call(odds, manifest), tile_call(odds, manifest)) == (close_up, tile)
