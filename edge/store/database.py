"""One SQLite file, shared by threads and processes.

Write through `execute` alone. The table methods of sqlite-utils 3 commit as they go, which
would split a transaction.
"""

from __future__ import annotations

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import sqlite_utils

from edge.errors import UserError
from edge.store.schema import APPLICATION_ID, MIGRATIONS

BUSY_TIMEOUT_S = 20.0


class StoreError(UserError):
    """The state folder is full, read-only, locked, damaged or too new. Nothing was changed."""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._write_lock = threading.Lock()
        self._read_lock = threading.Lock()
        with self.explained(), ExitStack() as opened:
            path.parent.mkdir(parents=True, exist_ok=True)
            with _exclusive(path.parent):
                if not path.exists():
                    path.touch()  # SQLite's own files are never group-writable, whatever the umask.
                self._writer = self._connect(opened)
                self._migrate()
            # Its own connection, so that reading never waits for a write to reach the disk.
            self._reader = self._connect(opened)
            self._connections = opened.pop_all()

    def close(self) -> None:
        with self._write_lock, self._read_lock:
            self._connections.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite_utils.Database]:
        """All or nothing, and on the disk when the block ends."""
        with self._write_lock, self.explained():
            # A deferred transaction fails at once, without waiting, if another process wrote.
            self._writer.execute("BEGIN IMMEDIATE")
            try:
                yield self._writer
                self._writer.execute("COMMIT")
            finally:
                self._writer.conn.rollback()

    def rows(self, sql: str, values: Sequence[Any] | Mapping[str, Any] = ()) -> list[Any]:
        with self._read_lock, self.explained():
            return self._reader.conn.execute(sql, values).fetchall()

    def check(self) -> None:
        """Read the whole file, and raise StoreError if any of it is damaged."""
        [(finding,)] = self.rows("PRAGMA quick_check(1)")
        if finding != "ok":
            raise self._damaged(" ".join(finding.split()))

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the faults of a disk or a file into StoreError."""
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise StoreError(
                f"Cannot use the state folder {self.path.parent}: {error}. Check that it is a "
                "folder that you may write to, that the disk has room, and that no other "
                f"program has locked {self.path.name}."
            ) from error
        except sqlite3.DatabaseError as error:
            # Its subclasses are mistakes in a query. The class itself means corruption.
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise self._damaged(str(error)) from error

    def _damaged(self, cause: str) -> StoreError:
        return StoreError(
            f"{self.path} is damaged: {cause}. Restore the state folder from a backup, or move "
            "it aside to start an empty one."
        )

    def _connect(self, opened: ExitStack) -> sqlite_utils.Database:
        connection = sqlite3.connect(
            self.path, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
        )
        opened.callback(connection.close)
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        return sqlite_utils.Database(connection, execute_plugins=False)

    def _migrate(self) -> None:
        [version] = self._writer.execute("PRAGMA user_version").fetchone()
        [application] = self._writer.execute("PRAGMA application_id").fetchone()
        if application != APPLICATION_ID and self._writer.table_names():
            raise StoreError(f"{self.path} is another program's database. Choose another --state.")
        if version > len(MIGRATIONS):
            raise StoreError(
                f"{self.path} was written by a newer cropscout (schema {version}; this one reads "
                f"up to {len(MIGRATIONS)}). Upgrade cropscout, or choose another --state."
            )
        self._writer.execute("PRAGMA journal_mode = WAL")
        for number, statements in enumerate(MIGRATIONS[version:], version + 1):
            with self.transaction() as db:
                for statement in statements:
                    db.execute(statement)
                db.execute(f"PRAGMA user_version = {number}")


@contextmanager
def _exclusive(folder: Path) -> Iterator[None]:
    """Keep two programs that start together from both migrating."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
