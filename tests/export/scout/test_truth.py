import json

import pytest

from edge.errors import UserError
from export.cli.scout import scout_eval
from export.scout.truth import read_maps


def table(tmp_path, text=None, separator=","):
    """A 12 by 10 plot whose disease fills `t` columns."""
    rows = [(x, y, t, int(x <= t), 1) for t in (1, 3, 8) for x in range(1, 13) for y in range(10)]
    lines = (separator.join(map(str, row)) for row in [("x", "y", "t", "i", "n"), *rows])
    (tmp_path / "plot.csv").write_text(text or "\n".join(lines))
    return tmp_path / "plot.csv"


def evaluate(capsys, **options):
    scout_eval(fields=2, as_json=True, **options)
    return {line["policy"]: line for line in map(json.loads, capsys.readouterr().out.splitlines())}


def test_every_policy_flies_a_tenth_of_the_units_at_the_time_nearest_ten_percent(tmp_path, capsys):
    lines = evaluate(capsys, truth=table(tmp_path))
    assert len(lines) == 6
    for line in lines.values():
        assert (line["stops"], line["scored"], line["maps"][0]["t"]) == (12, True, "1")
        assert line["score"] == pytest.approx((line["cells"] * line["foci"]) ** 0.5)


def test_a_map_that_is_mostly_diseased_is_reported_but_not_scored(tmp_path, capsys):
    line = evaluate(capsys, truth=table(tmp_path), time="8.0")["grid"]
    assert (line["scored"], line["score"], line["foci"]) == (False, None, 1)
    assert line["cells"] == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_table_as_a_spreadsheet_saves_it_reads_the_same(tmp_path, separator):
    (clean,) = read_maps(table(tmp_path))
    text = table(tmp_path, separator=separator).read_text().upper().replace("\n", "\r\n\r\n")
    (saved,) = read_maps(table(tmp_path, f"\ufeffTomato plot\r\n{text}"))
    assert saved.diseased.tolist() == clean.diseased.tolist() == [[True] + [False] * 11] * 10


def test_plots_are_separate_fields_and_missing_units_are_not_flown(tmp_path):
    rows = "plot,x,y,i\nA,0,0,1\nA,1.5,0,0\nA,4.5,0,NA\nA,6,0,0\nB,1,1,N\nB,1,2,Y\n"
    first, second = read_maps(table(tmp_path, rows))
    assert (first.name, first.share, second.share) == ("plot A", pytest.approx(1 / 3), 0.5)
    flight = next(first.flights(1, 0))
    assert flight.situation.allowed.tolist() == [True, True, False, False, True]


def test_a_unit_without_plants_is_not_a_healthy_one(tmp_path):
    (read,) = read_maps(
        table(tmp_path, "x,y,i,n\n1,1,TRUE,1\n2,1,0,0\n3,1,#N/A,1\n4,1,no,1\n5,1,0,1")
    )
    assert (read.assessed.tolist(), read.share) == ([[1, 0, 0, 1, 1]], 1 / 3)


@pytest.mark.parametrize(
    ("text", "time", "cause"),
    [
        ("a,b\n1,2", None, "no columns x, y and i"),
        ("x,y,i\n", None, "no assessed unit"),
        ("x,y,i\n1,1,many", None, "Line 2"),
        ("t,x,y,i\n1,1,1,0\n,2,1,1", None, "Line 3 .* has no t"),
        ("plot,x,y,i\nA,1,1,0\n,2,1,1", None, "Line 3 .* has no plot"),
        ("x,y,i\n1,1,0\n1,1,1", None, "repeats the unit"),
        ("x,y,i\n1,1,0\n2,1,0\n1e9,1,1", None, "not on a grid"),
        (None, "2", "Its times are 1, 3, 8"),
    ],
)
def test_a_bad_table_names_its_fault(tmp_path, text, time, cause):
    with pytest.raises(UserError, match=cause):
        read_maps(table(tmp_path, text), time)


def test_the_published_maps_have_their_published_counts(shared_data):
    maps = {each.name: each for each in read_maps(shared_data / "epidemics" / "maps")}
    names = ("endive_footrot", "pepper_phytophthora F1", "tomato_tswv_1929_1plot", "hop_1_HpLV")
    assert [int(maps[name].diseased.sum()) for name in names] == [387, 54, 261, 823]
    assert [maps[name].scored for name in names] == [True, True, True, False]
    assert len(maps) == 12
