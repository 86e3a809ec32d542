import os
import random
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from edge.records import LatLon
from edge.store import Store, StoreError
from edge.store.schema import MIGRATIONS
from tests.support.findings import NORTH_FIELD, detection, frame, jpeg

WRITER = """
import itertools, pathlib, sys
from edge.store import Store
from tests.support.findings import detection, frame
store = Store(pathlib.Path(sys.argv[1]))
for number in itertools.count(int(sys.argv[2])):
    store.record(frame(detection(100 * number, 0)), str(number).encode(), key=str(number))
    print(number, flush=True)
"""


def sql(folder, statement):
    with closing(sqlite3.connect(folder / "cropscout.db", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def contents(folder):
    tables = ["frames", "stops", "hotspots", "spots", "spot_index", "alerts"]
    return {table: sql(folder, f"SELECT * FROM {table}") for table in tables}


def test_a_failure_at_the_last_write_undoes_the_whole_frame(tmp_path):
    with Store(tmp_path) as store:
        store.fields.add(NORTH_FIELD)
        survey_id = store.surveys.begin("north", {})
        store.record(frame(detection(0, 0), detection(50, 0)))
        before = contents(tmp_path)
        sql(
            tmp_path,
            """CREATE TRIGGER fault BEFORE INSERT ON alerts WHEN new.payload LIKE '%"end"%'
            BEGIN SELECT RAISE(ABORT, 'injected'); END""",
        )
        joining = (frame(detection(25, 0)), jpeg(), "key", survey_id, LatLon(41.5, -93.6))
        with pytest.raises(sqlite3.IntegrityError, match="injected"):
            store.record(*joining)
        assert contents(tmp_path) == before
        sql(tmp_path, "DROP TRIGGER fault")
        assert [alert.event for alert in store.record(*joining)] == ["update", "end"]


def test_kills_lose_no_committed_finding_while_another_process_writes(tmp_path):
    chance, confirmed = random.Random(1), []
    with Store(tmp_path) as store:
        for run in range(3):
            command = [sys.executable, "-c", WRITER, tmp_path, str(10_000 * run)]
            root = Path(__file__).parents[2]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=root) as writer:
                confirmed.append(writer.stdout.readline().strip())
                store.record(frame(detection(0, 100 + 100 * run)), b"ours", key="ours" + str(run))
                time.sleep(chance.uniform(0, 0.05))
                writer.kill()
                confirmed += writer.stdout.read().split()
    assert sql(tmp_path, "PRAGMA integrity_check") == [("ok",)]
    photos = dict(sql(tmp_path, "SELECT key, photo FROM frames"))
    assert set(confirmed) <= set(photos)
    assert all(key.startswith((tmp_path / name).read_text()) for key, name in photos.items())
    for table in ("hotspots", "spots", "alerts"):
        assert sql(tmp_path, f"SELECT count(*) FROM {table}") == [(len(photos),)]


def test_the_photo_and_its_folders_are_synced_before_its_row_exists(tmp_path, monkeypatch):
    synced = []

    def fsync(descriptor):
        assert sql(tmp_path, "SELECT * FROM frames") == []
        synced.append(os.fstat(descriptor).st_ino)

    with Store(tmp_path) as store:
        monkeypatch.setattr(os, "fsync", fsync)
        store.record(frame(detection()), jpeg())
        with store._database.transaction() as db:
            assert db.execute("PRAGMA synchronous").fetchone() == (2,)
    [photo] = tmp_path.glob("photos/*/*")
    assert synced == [path.stat().st_ino for path in (photo, *photo.parents[:3])]
    assert sql(tmp_path, "PRAGMA journal_mode") == [("wal",)]


def test_a_photo_that_cannot_be_written_commits_nothing(tmp_path):
    (tmp_path / "photos").write_text("in the way")
    with Store(tmp_path) as store, pytest.raises(StoreError, match="state folder"):
        store.record(frame(detection()), jpeg())
    assert not any(contents(tmp_path).values())


def test_a_full_database_is_explained_and_recovers(tmp_path):
    large = frame(detection(), file="x" * 50_000)
    with Store(tmp_path) as store:
        store._database._writer.execute("PRAGMA max_page_count = 1")
        with pytest.raises(StoreError, match="disk is full"):
            store.record(large)
        store._database._writer.execute("PRAGMA max_page_count = 100000")
        assert [alert.event for alert in store.record(large)] == ["new"]


def test_racing_writers_create_the_store_once_and_record_each_key_once(tmp_path):
    def write(_):
        with Store(tmp_path / "new") as store, ThreadPoolExecutor(2) as threads:
            alerts = threads.map(
                lambda n: store.record(frame(detection(100 * n, 0)), key=str(n)), range(10)
            )
            return sum(map(len, alerts))

    with ThreadPoolExecutor(4) as programs:
        assert sum(programs.map(write, range(4))) == 10
    assert sql(tmp_path / "new", "SELECT count(*) FROM frames") == [(10,)]


def test_a_migration_applies_whole_or_not_at_all(tmp_path, monkeypatch):
    with Store(tmp_path) as store:
        store.fields.add(NORTH_FIELD)
    step = "ALTER TABLE fields ADD COLUMN grower TEXT"
    monkeypatch.setattr("edge.store.database.MIGRATIONS", [*MIGRATIONS, (step, "nonsense")])
    with pytest.raises(StoreError):
        Store(tmp_path)
    monkeypatch.setattr("edge.store.database.MIGRATIONS", [*MIGRATIONS, (step,)])
    Store(tmp_path).close()
    assert sql(tmp_path, "SELECT name, grower FROM fields") == [("north", None)]
    assert sql(tmp_path, "PRAGMA user_version") == [(len(MIGRATIONS) + 1,)]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: sql(path.parent, "PRAGMA user_version = 999"), "newer cropscout"),
        (lambda path: sql(path.parent, "PRAGMA application_id = 0"), "another program"),
        (lambda path: path.write_bytes(b"text " * 999), "damaged"),
        (lambda path: os.truncate(path, 8192), "damaged"),
    ],
)
def test_an_unusable_file_is_refused_and_left_alone(tmp_path, spoil, message):
    Store(tmp_path).close()
    path = tmp_path / "cropscout.db"
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        Store(tmp_path)
    assert path.read_bytes() == before


def test_damage_deep_in_the_file_is_found_by_check_and_by_use(tmp_path):
    Store(tmp_path).close()
    [(page,)] = sql(tmp_path, "SELECT rootpage FROM sqlite_master WHERE name = 'frames'")
    with (tmp_path / "cropscout.db").open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(b"\xff" * 4096)
    with Store(tmp_path) as store:
        for use in (store.check, lambda: store.record(frame())):
            with pytest.raises(StoreError, match="damaged"):
                use()


def test_recording_does_no_more_work_in_a_fuller_store(tmp_path):
    def steps_to_record(store, x_m):
        steps = []
        store._database._writer.conn.set_progress_handler(lambda: steps.append(1), 1)
        store.record(frame(detection(x_m, 0)), key=str(x_m))
        store.record(frame(detection(lat=None, disease=str(x_m))))
        store._database._writer.conn.set_progress_handler(None, 1)
        return len(steps)

    with Store(tmp_path) as store:
        early = steps_to_record(store, 0)
        store.record(frame(*(detection(100 * (n % 25), 100 + 100 * (n // 25)) for n in range(500))))
        assert steps_to_record(store, -100) < 1.5 * early
