"""Times the store when new and after a season, and the publisher against a real Mosquitto.

Run from the repository's root: python -m benchmarks.store_load
"""

import resource
import signal
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from edge.mqtt import Publisher
from edge.store import Store
from tests.support.findings import detection, frame
from tests.support.mosquitto import Mosquitto, Subscriber, wait_until

FIELDS, SPOTS_A_FIELD, FRAMES, BACKLOG = 100, 400, 1_000_000, 100_000


def seconds(work, *arguments):
    start_s = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start_s


def repeat_rows(folder, count, insert):
    """Copy rows in SQL, since a million synced commits would take an hour."""
    with closing(sqlite3.connect(folder / "cropscout.db")) as connection, connection:
        connection.execute(
            f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT ?) {insert}",
            [count],
        )


def fill_season(folder):
    with Store(folder) as store:
        store.record(frame())
        for field in range(FIELDS):
            patch = [(1000 * field + 20 * (n % 20), 20 * (n // 20)) for n in range(SPOTS_A_FIELD)]
            store.record(frame(*(detection(*spot) for spot in patch), field=str(field)))
    repeat_rows(
        folder,
        FRAMES,
        "INSERT INTO frames (key, field, verdict, observation) "
        f"SELECT i, i * {FIELDS} / {FRAMES}, verdict, observation FROM n, frames WHERE id = 1",
    )


def compare_stores(new, season):
    with Store(new) as small, Store(season) as large:
        jobs = {
            "record a clear frame": lambda store, _: store.record(frame(field="0")),
            "record a diseased frame": lambda store, n: store.record(
                frame(detection(20 * (n % 20) + 7, 20 * (n // 20) + 7), field="0"), key=f"k{n}"
            ),
            "look up a key": lambda store, n: store.observation(f"k{n}"),
            "open": lambda store, _: Store(new if store is small else season).close(),
        }
        for name, job in jobs.items():
            pairs = [(seconds(job, small, n), seconds(job, large, n)) for n in range(200)]
            new_s, season_s = map(statistics.median, zip(*pairs, strict=True))
            print(f"{name}: {1e3 * new_s:.2f} ms new, {1e3 * season_s:.2f} ms after a season")
        print(f"check a season: {seconds(large.check):.1f} s")


def drain(folder):
    with Store(folder) as store, Mosquitto(folder) as broker:
        store.record(frame(detection()))
        repeat_rows(
            folder,
            BACKLOG - 1,
            "INSERT INTO alerts (hotspot_id, frame_id, payload) "
            "SELECT hotspot_id, frame_id, payload FROM n, alerts WHERE id = 1",
        )
        before_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        start_s = time.perf_counter()
        with Publisher(broker.settings, "bench", store) as publisher:
            wait_until(lambda: store.outbox.depth() < BACKLOG)
            with Subscriber(broker.port) as seen:
                fresh_s = time.monotonic()
                [alert] = store.record(frame(detection(500, 0)))
                publisher.wake()
                [message] = wait_until(
                    lambda: [m for m in seen.on("alerts") if alert.id.encode() in m.payload]
                )
                behind = store.outbox.depth()
                print(f"new alert, {behind} queued: {message.timestamp - fresh_s:.2f} s")
            while store.outbox.unsent(1, 0):
                time.sleep(0.1)
            rate = BACKLOG / (time.perf_counter() - start_s)
            grown_mb = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before_kb) / 1024
            print(f"drain: {rate:.0f} alerts/s, peak memory grew {grown_mb:.0f} MB")
            broker.process.send_signal(signal.SIGSTOP)
            print(f"stop, broker frozen: {seconds(publisher.stop):.2f} s")
            broker.process.send_signal(signal.SIGCONT)
        broker.stop()
        with Publisher(broker.settings, "bench", store) as publisher:
            wait_until(lambda: publisher.outages)
            print(f"stop, broker absent: {seconds(publisher.stop):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        drain(root / "drain")
        fill_season(root / "season")
        compare_stores(root / "new", root / "season")
