import contextlib
import socket
import subprocess
import threading
import time

import av
import numpy as np
import pytest

from edge.clock import station_s
from edge.frames.sources import CaptureError
from edge.frames.video import decoding
from edge.frames.video.receiver import ArrivalClock
from edge.ports import free_port
from tests.support import rtsp_server
from tests.support.bench_camera import photo, wait_for
from tests.support.mavsdk_camera import MavsdkCamera

LATENCY_S = 0.3
PATIENT = {"video_latency_s": LATENCY_S, "capture_timeout_s": 60}


@contextlib.contextmanager
def serving(port):
    command = ["/usr/bin/python3", rtsp_server.__file__, str(port), str(LATENCY_S)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline() == b"ready\n"
            yield f"rtsp://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def rtsp():
    with serving(free_port()) as url:
        yield url


def capture_fresh(source):
    called_s = time.monotonic()
    frame = source.capture()
    assert called_s - 0.01 <= rtsp_server.shown_s(frame.image, called_s) <= time.monotonic()
    return frame


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_a_captured_frame_was_exposed_after_the_call(bench, rtsp, codec):
    source = bench.source(video_url=f"{rtsp}/{codec}", **PATIENT)
    for _ in range(2):
        frame = capture_fresh(source)
    shown_s = rtsp_server.shown_s(frame.image, time.monotonic()) + station_s() - time.monotonic()
    assert frame.exposure.station_s == pytest.approx(shown_s, abs=0.25)
    assert not bench.aircraft.commands(2000)


def test_polling_gives_the_newest_frame_at_the_set_interval(bench, rtsp):
    source = bench.source(video_url=f"{rtsp}/h264", video_interval_s=0.3, **PATIENT)
    times_s = [wait_for(lambda: source.poll(0.05)).exposure.station_s for _ in range(3)]
    assert min(np.diff(times_s)) >= 0.3 - 1e-6
    newer = source.capture()
    assert wait_for(lambda: source.poll(0.05)).exposure.station_s >= newer.exposure.station_s


def test_it_reconnects_and_keeps_the_password_to_itself(bench, caplog):
    port = free_port()
    source = bench.source(video_url=f"rtsp://me:secret@127.0.0.1:{port}/h264", **PATIENT)
    with serving(port):
        capture_fresh(source)
    with pytest.raises(CaptureError, match="no video from") as lost:
        wait_for(lambda: source.poll(0.1) and False)
    with serving(port):
        capture_fresh(source)
        assert caplog.text.count("No video") == 1
    assert "secret" not in caplog.text + str(lost.value)


def test_auto_turns_to_mavsdks_stream_when_its_stills_have_no_address(wired, rtsp, tmp_path):
    camera = MavsdkCamera(wired, tmp_path)
    camera.url = ""
    camera.offer_stream(f"{rtsp}/h264")
    source = wired.source(**PATIENT)
    capture_fresh(source)
    shots = camera.shots
    capture_fresh(source)
    assert camera.shots == shots


def test_auto_listens_to_video_until_a_still_is_announced(bench, aircraft, rtsp):
    aircraft.offer_stream(f"{rtsp}/thermal", flags=3, size=(640, 512))
    aircraft.offer_stream(f"{rtsp}/h264", flags=0, hfov=90, rotation=180)
    source = bench.source()
    frame = wait_for(lambda: source.poll(0.1))
    assert (
        abs(rtsp_server.shown_s(frame.image[::-1, ::-1], time.monotonic()) - time.monotonic()) < 60
    )
    assert frame.lens.fx_px == pytest.approx(rtsp_server.WIDTH / 2)
    assert aircraft.commands(2502)[0].param1 == 2
    aircraft.announce(aircraft.take())
    wait_for(lambda: (frame := source.poll(0.1)) and isinstance(frame.image, bytes))
    assert source.capture().image == photo(1)


@contextlib.contextmanager
def sending(url, form, codec):
    stop = threading.Event()

    def send():
        with av.open(url, "w", form, options={"flush_packets": "1", "muxdelay": "0"}) as output:
            video = output.add_stream(codec, rtsp_server.RATE)
            video.width, video.height = rtsp_server.WIDTH, rtsp_server.HEIGHT
            video.options = {"tune": "zerolatency", "preset": "ultrafast", "g": "5"}
            video.options |= {"x265-params": "pools=none:log-level=none:repeat-headers=1"}
            video.codec_context.flags &= ~av.codec.context.Flags.global_header
            started_s, number = time.monotonic(), 0
            while not stop.wait(started_s + number / rtsp_server.RATE - time.monotonic()):
                planes = np.frombuffer(rtsp_server.picture(time.monotonic() - LATENCY_S), np.uint8)
                frame = av.VideoFrame.from_ndarray(planes.reshape(-1, video.width), "yuv420p")
                frame.pts, number = number, number + 1
                output.mux(video.encode(frame))

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_rtp_at_a_configured_port(bench):
    url = f"rtp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
    with sending(url, "rtp", "libx264"):
        capture_fresh(bench.source(video_url=url, **PATIENT))


@pytest.mark.parametrize(
    ("kind", "scheme", "form", "codec"),
    [(1, "rtp", "rtp", "libx265"), (3, "udp", "mpegts", "libx264")],
)
def test_udp_at_an_announced_port(bench, aircraft, kind, scheme, form, codec):
    port = free_port(socket.SOCK_DGRAM)
    aircraft.offer_stream(str(port), kind=kind, encoding=2 if codec == "libx265" else 1)
    with sending(f"{scheme}://127.0.0.1:{port}?pkt_size=1316", form, codec):
        capture_fresh(bench.source(source="video", **PATIENT))


def test_mpeg_ts_from_an_announced_tcp_server(bench, aircraft):
    with socket.create_server(("127.0.0.1", 0)) as server:
        aircraft.offer_stream(f"tcp://127.0.0.1:{server.getsockname()[1]}", kind=2)
        source = bench.source(source="video", **PATIENT)
        source.lens()
        with (
            server.accept()[0] as client,
            client.makefile("wb", buffering=0) as pipe,
            sending(pipe, "mpegts", "libx264"),
        ):
            capture_fresh(source)


@pytest.mark.parametrize(
    ("kind", "uri"),
    [
        (0, "rtsp://{host}/a"),
        (0, "rtsp://127.0.0.1@{host}/a"),
        (0, "http://{host}/a"),
        (2, "tcp://{host}"),
        (4, "http://{host}/whep"),
        (0, "file://{file}"),
        (3, "{file}"),
        (1, "0"),
    ],
)
def test_an_announced_stream_leads_to_no_other_host_or_file(bench, aircraft, tmp_path, kind, uri):
    other, file = bench.other_server(), tmp_path / "a.jpg"
    file.write_bytes(photo(0))
    aircraft.offer_stream(uri.format(host=f"127.0.0.2:{other.port}", file=file), kind=kind)
    with pytest.raises(CaptureError, match=r"camera\.host|camera\.video_url"):
        bench.source(source="video").capture()
    assert other.connections == 0


def test_an_rtsp_redirect_is_not_followed(bench, aircraft):
    other = bench.other_server()
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        aircraft.offer_stream(f"rtsp://127.0.0.1:{server.getsockname()[1]}/a")
        bench.source(source="video").lens()
        for _ in range(2):  # The second visit shows that the first has run its course.
            with server.accept()[0] as client:
                assert client.recv(4096).startswith(b"OPTIONS")
                moved = f"Location: rtsp://127.0.0.2:{other.port}/a"
                client.sendall(f"RTSP/1.0 302 Moved\r\nCSeq: 1\r\n{moved}\r\n\r\n".encode())
    assert other.connections == 0


@pytest.mark.parametrize(("decoder", "works"), [("openh264dec", True), ("absent", False)])
def test_the_jetson_pipeline_with_a_stand_in_decoder(bench, rtsp, monkeypatch, decoder, works):
    software, decode = [], decoding.decode_in_software
    monkeypatch.setattr(decoding, "has_jetson_decoder", lambda: True)
    monkeypatch.setattr(decoding, "JETSON_DECODER", decoder)
    monkeypatch.setattr(decoding, "decode_in_software", lambda c: software.append(c) or decode(c))
    frame = bench.source(video_url=f"{rtsp}/h264", **PATIENT).capture()
    assert abs(rtsp_server.shown_s(frame.image, time.monotonic()) - time.monotonic()) < 60
    assert bool(software) != works


def test_a_stall_does_not_make_old_pictures_look_new():
    clock = ArrivalClock()
    arrivals = [(0.0, 100.0), (0.1, 100.1), (0.2, 101.5), (0.3, 101.5), (1.6, 101.6)]
    due_s = [clock.due_s(*arrival) for arrival in arrivals]
    assert due_s == pytest.approx([100.0, 100.1, 100.2, 100.3, 101.6], abs=0.01)
    assert clock.due_s(0.0, 102.0) == 102.0
