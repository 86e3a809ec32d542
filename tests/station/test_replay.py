import pytest

from edge.link.mavlink import Address, Received
from edge.link.outgoing import reposition_message
from edge.link.tlog import read_tlog, tlog_record
from edge.records import Position
from edge.scout.events import Tick
from edge.settings.station import Settings
from edge.station.journal import JournalWriter
from edge.station.replay import replay
from tests.support.commands import cropscout, json_lines


@pytest.mark.parametrize(
    ("name", "positions", "captures", "height_m"),
    [
        ("arducopter-real-2015", 2833, 0, 13),
        ("arduplane-real-2016", 1098, 0, 105),
        ("arducopter-sim-guided-camera", 1549, 15, 25),
        ("px4-sim-guided-camera", 1540, 6, 29),
    ],
)
def test_recorded_flights_replay(shared_data, name, positions, captures, height_m):
    *lines, totals = json_lines(
        cropscout("replay", shared_data / "tlogs" / f"{name}.tlog", "--json")
    )
    assert (totals["positions"], totals["captures"]) == (positions, captures)
    assert totals["max_height_m"] == pytest.approx(height_m, abs=1)
    assert (totals["commands"], totals["reproduced"]) == (0, None)
    assert sum(line["event"] == "capture" and line["lat"] is not None for line in lines) == captures


def test_a_log_that_was_cut_short_or_holed_gives_the_rest(shared_data, tmp_path):
    whole = (shared_data / "tlogs" / "px4-sim-guided-camera.tlog").read_bytes()
    (tmp_path / "cut.tlog").write_bytes(whole[:5000] + bytes(range(256)) + whole[5010:-7])
    assert 1537 <= list(replay(tmp_path / "cut.tlog", Settings()))[-1]["positions"] <= 1540


def test_a_command_that_the_logic_would_not_send_is_not_reproduced(shared_data, tmp_path):
    heard = list(read_tlog(shared_data / "tlogs" / "px4-sim-guided-camera.tlog"))[:200]
    station, now_s = Address(250, 191), heard[-1].at_s
    writer = JournalWriter(station)
    command = reposition_message(Address(1, 1), Position(47, 8, 500))
    command.pack(writer._encoder)
    records = [*heard, *writer.entries(now_s, Tick()), Received(now_s, command)]
    (tmp_path / "odd.tlog").write_bytes(b"".join(map(tlog_record, records)))
    assert list(replay(tmp_path / "odd.tlog", Settings()))[-1]["reproduced"] is False


@pytest.mark.parametrize("content", [None, b"", b"not a log" * 100])
def test_what_is_not_a_log_gives_one_message(tmp_path, content):
    if content is not None:
        (tmp_path / "x.tlog").write_bytes(content)
    result = cropscout("replay", tmp_path / "x.tlog", "--json")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "x.tlog" in result.stderr
