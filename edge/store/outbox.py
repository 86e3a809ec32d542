"""Alerts that the broker has not yet acknowledged."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import sqlite_utils
from pydantic_core import to_json

from edge.store.database import Database
from edge.survey.hotspots import Alert


class Outgoing(NamedTuple):
    id: int
    payload: str


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def depth(self) -> int:
        return int(self._database.rows("SELECT count(*) FROM alerts WHERE NOT sent")[0][0])

    def newest_id(self) -> int:
        """Of all alerts, sent or not. 0 before the first."""
        return int(self._database.rows("SELECT max(id) FROM alerts")[0][0] or 0)

    def unsent(self, limit: int, fresh_after: int) -> list[Outgoing]:
        """The oldest `limit` alerts, and up to as many that overtake the rest of a backlog.

        Those that overtake have an id above `fresh_after`, and bring along their hotspot's
        earlier alerts, so that each hotspot's revisions stay in order.
        """
        rows = self._database.rows(
            """WITH
            oldest AS (SELECT id FROM alerts WHERE NOT sent ORDER BY id LIMIT :limit),
            fresh AS (
                SELECT hotspot_id FROM alerts INDEXED BY unsent
                WHERE NOT sent AND id > :fresh_after ORDER BY id LIMIT :limit
            ),
            overtaking AS (
                SELECT id FROM alerts INDEXED BY unsent_of_hotspot
                WHERE NOT sent AND hotspot_id IN fresh ORDER BY id LIMIT :limit
            )
            SELECT id, payload FROM alerts
            WHERE id IN (SELECT id FROM oldest UNION SELECT id FROM overtaking) ORDER BY id""",
            {"limit": limit, "fresh_after": fresh_after},
        )
        return [Outgoing(*row) for row in rows]

    def mark_sent(self, ids: Iterable[int]) -> None:
        with self._database.transaction() as db:
            db.conn.executemany("UPDATE alerts SET sent = 1 WHERE id = ?", [(id_,) for id_ in ids])


def enqueue(db: sqlite_utils.Database, alert: Alert, frame_id: int | None) -> None:
    db.execute(
        "INSERT INTO alerts (hotspot_id, frame_id, payload) VALUES (?, ?, ?)",
        [alert.id, frame_id, to_json(alert).decode()],
    )
