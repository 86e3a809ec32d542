import pytest

from tests.support.commands import cropscout, json_lines
from tests.support.tagged_photos import tagged_photo

KEYS = ["file", "verdict", "reason", "assessed", "lat", "lon", "gsd_mm", "detections"]


def test_mapping_photos_are_too_coarse_to_call_clear(tmp_path, shared_data):
    command = "analyze", shared_data / "photos", "--crop", "maize", "--state", tmp_path, "--json"
    result = cropscout(*command)
    lines = {line["file"]: line for line in json_lines(result)}
    assert all(list(line) == KEYS for line in lines.values())
    assert {line["verdict"] for name, line in lines.items() if "dsm" not in name} == {"cannot_tell"}
    park = lines["dji_p3_brighton/DJI_0020.JPG"]
    assert (park["lat"], park["lon"]) == pytest.approx((46.842778, -91.994299), abs=1e-6)
    assert park["gsd_mm"] == pytest.approx(40_100 / (3.61 / 6.17 * 4000), rel=0.02)
    assert lines["single/parrot_anafi.jpg"]["lat"] is None
    assert f"{len(lines)} of {len(lines)} photos" in result.stderr
    assert cropscout(*command).stdout == result.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent"], "Give a folder of photos"),
        (["empty"], "holds no photos"),
        (["card", "--gsd-mm", "nan"], "--gsd-mm cannot be"),
        (["card", "--field", "south"], "no field named 'south'"),
    ],
)
def test_mistakes_give_one_message(tmp_path, words, message):
    for folder in ("empty", "card"):
        (tmp_path / folder).mkdir()
    (tmp_path / "card/a.jpg").write_bytes(tagged_photo())
    result = cropscout("analyze", *words, "--crop", "maize", "--state", "state", cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
