"""The SQLite record and its outbox."""

from edge.store.database import StoreError
from edge.store.store import Store

__all__ = ["Store", "StoreError"]
