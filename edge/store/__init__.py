"""The SQLite record and its outbox."""

import sys

# sqlite-utils loads pandas if it can, which would cost every command a quarter of a second.
if "pandas" not in sys.modules:
    sys.modules["pandas"] = None  # type: ignore[assignment]
    try:
        import sqlite_utils  # noqa: F401
    finally:
        del sys.modules["pandas"]

from edge.store.database import StoreError
from edge.store.store import Store

__all__ = ["Store", "StoreError"]
