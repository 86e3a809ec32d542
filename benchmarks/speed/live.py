"""Times the daemon: stills over MAVLink and HTTP to an MQTT subscriber, and RTP video."""

import contextlib
import itertools
import socket
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

from benchmarks.speed.card import memory_mb
from benchmarks.speed.frames import GSD_MM, SIZES
from edge.link.tlog import read_tlog
from edge.ports import free_port
from edge.scout.planner import stop_height_m
from edge.settings.flight import FlightSettings
from edge.sim.pilot import HANDOVER_ABOVE_CANOPY_M
from edge.vision.images import decode_image
from tests.support.live import Live, live
from tests.support.mosquitto import Mosquitto, Subscriber

_VIDEO_RATE = 30


@dataclass(frozen=True)
class LiveRun:
    latencies_s: list[float]
    """From the camera starting to send a frame, to its alert or, with none, its count in status."""
    resident_mb: list[float]
    """At each frame."""
    longest_heartbeat_gap_s: float


def survey(jpegs: Sequence[bytes], size: str, stops: int) -> LiveRun:
    """The simulated camera hands over these files in turn, wherever it is."""
    settings = {
        "flight": {"policy": "random", "max_stops": stops},
        "geotag": {"lens": _lens(size, stop_height_m(FlightSettings()))},
    }
    sent_s, counted_s, resident_mb = [], [], []

    def send(_: str) -> bytes:
        sent_s.append(time.monotonic())
        return jpegs[len(sent_s) % len(jpegs)] + bytes(len(sent_s))

    with _station(settings, speedup=20, endurance_min=600, area_ha=4) as (flight, seen):
        with flight.sim.control() as drone:
            drone.card.read = send
        flight.start()
        while (status := flight.station.ask("status"))["survey"] not in ("idle", "paused"):
            if status["frames"] > len(counted_s):
                counted_s.append(time.monotonic())
                resident_mb.append(memory_mb(flight.station.process.pid))
            time.sleep(0.05)
        alerts_s = [message.timestamp for message in seen.on("alerts")]
        (tlog,) = flight.station.folder.glob("tlogs/*")
        beats_s = [
            each.at_s
            for each in read_tlog(tlog)
            if each.kind == "HEARTBEAT" and each.sender.component in (191, 194)
        ]
    latencies_s = [
        next((at_s for at_s in alerts_s if start_s < at_s < next_s), done_s) - start_s
        for start_s, next_s, done_s in zip(sent_s, [*sent_s[1:], np.inf], counted_s, strict=False)
    ]
    return LiveRun(latencies_s, resident_mb, np.diff(beats_s).max())


def video_frames_per_s(jpegs: Sequence[bytes], seconds: float) -> float:
    """Listening to 30 frames a second of H.264, from a hover at 0.4 mm a pixel."""
    packets, stream = _encoded(jpegs)
    url = f"rtp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
    settings = {
        "camera": {"video_url": url, "video_interval_s": 0.01},
        "geotag": {"lens": _lens("1080p", HANDOVER_ABOVE_CANOPY_M), "mount": "fixed"},
    }
    with _station(settings, speedup=2, mount="fixed", gps_error_m=0) as (flight, _):
        flight.start(listen_only=True)
        with av.open(url, "w", format="rtp") as output:
            sending = output.add_stream_from_template(stream)
            started_s, counts = time.monotonic(), []
            for number, data in zip(range(int(seconds * _VIDEO_RATE)), itertools.cycle(packets)):
                time.sleep(max(0, started_s + number / _VIDEO_RATE - time.monotonic()))
                packet = av.Packet(data)
                packet.stream, packet.pts, packet.dts = sending, number, number
                packet.time_base = Fraction(1, _VIDEO_RATE)
                output.mux(packet)
                if number % _VIDEO_RATE == 0:
                    counts.append(flight.station.ask("status")["frames"])
        assert "too coarse" not in flight.station.log.read_text()
    return float(np.diff(counts[3:]).mean())


def _lens(size: str, height_m: float) -> dict:
    width, height = SIZES[size]
    focal_px = 1000 * height_m / GSD_MM
    calibration = [focal_px, focal_px, width / 2, height / 2]
    return {"width_px": width, "height_px": height, "calibration_px": calibration}


def _encoded(jpegs: Sequence[bytes]) -> tuple[list[bytes], av.VideoStream]:
    """A second of each frame, drifting sideways."""
    container = av.open("/dev/null", "w", format="h264")
    options = {"preset": "veryfast", "tune": "zerolatency", "g": str(_VIDEO_RATE), "crf": "24"}
    stream = container.add_stream("libx264", _VIDEO_RATE, options)
    stream.width, stream.height = SIZES["1080p"]
    pictures = (
        av.VideoFrame.from_ndarray(np.roll(rgb, 2 * shift, axis=1), "rgb24")
        for rgb in map(decode_image, jpegs)
        for shift in range(_VIDEO_RATE)
    )
    return [bytes(packet) for picture in pictures for packet in stream.encode(picture)], stream


@contextlib.contextmanager
def _station(settings: dict, **options: float) -> Iterator[tuple[Live, Subscriber]]:
    with (
        TemporaryDirectory() as scratch,
        Mosquitto(Path(scratch)) as broker,
        Subscriber(broker.port) as seen,
        contextlib.redirect_stdout(None),
        live(Path(scratch), broker, settings, **options) as flight,
    ):
        yield flight, seen
