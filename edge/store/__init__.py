"""The SQLite record and its outbox."""
