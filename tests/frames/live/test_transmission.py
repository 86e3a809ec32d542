import pytest

from edge.frames.sources import CaptureError
from edge.link.mavlink import mav
from tests.support.bench_camera import photo, wait_for


def transmit(aircraft, content, lost=(), kind=0, copies=1):
    chunks = [content[start : start + 253] for start in range(0, len(content), 253)]
    fields = (kind, len(content), 256, 256, len(chunks), 253, 90)
    aircraft.send(mav.MAVLink_data_transmission_handshake_message(*fields))
    for number, chunk in enumerate(chunks):
        for _ in range(0 if number in lost else copies):
            aircraft.send(mav.MAVLink_encapsulated_data_message(number, chunk.ljust(253, b"\0")))


def test_a_capture_asks_until_a_whole_picture_comes_and_then_stops(bench, aircraft):
    qualities = []

    def answer(message):
        if message.get_type() == "DATA_TRANSMISSION_HANDSHAKE":
            qualities.append(message.jpg_quality)
            if message.jpg_quality:
                transmit(aircraft, photo(len(qualities)), lost=[2] if len(qualities) == 1 else [])

    aircraft.on_message = answer
    assert bench.source(source="transmission").capture().image == photo(2)
    wait_for(lambda: qualities[-1] == 0)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [({"lost": [1]}, "part of"), ({"lost": range(3, 99)}, "the end of"), ({"kind": 2}, "grey")],
)
def test_a_spoilt_picture_is_reported_and_the_next_is_whole(bench, aircraft, fault, reason):
    source = bench.source(source="transmission")
    transmit(aircraft, photo(0), **fault)
    transmit(aircraft, photo(1), copies=2)
    with pytest.raises(CaptureError, match=reason):
        source.poll(30)
    assert source.poll(30).image == photo(1)
