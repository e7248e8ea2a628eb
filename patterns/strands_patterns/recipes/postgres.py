"""Conversations in Postgres, for any number of workers. Extra: `postgres`.

    database = Postgres("postgresql://app@db.internal/app")
    database.create_table()
    Conversation(team, name="ada", storage=database, lock=database.lock)

A message holds one connection while it runs, so allow as many as you have messages at once. The
lock belongs to that session, so do not connect through PgBouncer in transaction mode.
"""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from typing import Any

import psycopg
from strands.storage import Storage
from strands.types.exceptions import ConcurrencyException

TABLE = """
CREATE TABLE IF NOT EXISTS conversation_files (
    key text COLLATE "C" PRIMARY KEY,  -- With this collation, the index serves a search by prefix.
    data bytea NOT NULL
)"""
# Without these, the lock of a machine that vanishes would be held for two hours.
KEEPALIVE = """
SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"""
LOCK = "SELECT pg_try_advisory_lock(hashtextextended(%s, 0))"
UPSERT = """
INSERT INTO conversation_files VALUES (%s, %s)
ON CONFLICT (key) DO UPDATE SET data = excluded.data"""

Rows = list[tuple[Any, ...]]


class Postgres(Storage):
    """A Strands `Storage` in one table, and a lock for each conversation.

    It uses psycopg's blocking connections in threads. An async connection belongs to one event
    loop, and Strands runs an agent inside a sync tool on another.
    """

    def __init__(self, url: str) -> None:
        if url.startswith("postgresql+"):  # psycopg's own error would quote the password.
            raise ValueError("Start the URL with postgresql://, and name no driver.")
        self.url = url
        self._locked: ContextVar[psycopg.Connection | None] = ContextVar("locked", default=None)
        self._shared: psycopg.Connection | None = None
        self._sharing = threading.Lock()

    def create_table(self) -> None:
        with psycopg.connect(self.url) as connection:
            connection.execute("SELECT pg_advisory_xact_lock(0)")  # Workers may start together.
            connection.execute(TABLE)

    @asynccontextmanager
    async def lock(self, name: str) -> AsyncIterator[None]:
        """Postgres frees the lock if its process dies. And as the message writes through the same
        connection, a process that has lost its lock cannot write, and so starts no effect."""
        connection = await asyncio.to_thread(self._connect)
        token = self._locked.set(connection)
        try:
            await self._run(KEEPALIVE)
            [(is_ours,)] = await self._run(LOCK, f"conversation {name!a}")
            if not is_ours:
                raise ConcurrencyException("The team is at work on an earlier message.")
            yield
        finally:
            self._locked.reset(token)
            await asyncio.to_thread(_unlock_and_close, connection)

    async def write(self, key: str, data: bytes) -> None:
        await self._run(UPSERT, key, data)

    async def read(self, key: str) -> bytes | None:
        rows = await self._run("SELECT data FROM conversation_files WHERE key = %s", key)
        return rows[0][0] if rows else None

    async def delete(self, key: str) -> None:
        await self._run("DELETE FROM conversation_files WHERE key = %s", key)

    async def list(self, query: str = "") -> list[str]:
        sql = "SELECT key FROM conversation_files WHERE starts_with(key, %s) ORDER BY key"
        return [key for (key,) in await self._run(sql, query)]

    async def _run(self, sql: str, *values: object) -> Rows:
        if held := self._locked.get():
            return await asyncio.to_thread(_rows, held, sql, values)
        return await asyncio.to_thread(self._run_unlocked, sql, values)

    def _run_unlocked(self, sql: str, values: tuple[object, ...]) -> Rows:
        """Run a query outside a message, such as for `history`. These share one connection, which
        is replaced if it has gone stale."""
        with self._sharing:
            if self._shared:
                with suppress(psycopg.OperationalError):
                    return _rows(self._shared, sql, values)
            self._shared = self._connect()
            return _rows(self._shared, sql, values)

    def _connect(self) -> psycopg.Connection:
        # A prepared search by prefix would not use the index.
        return psycopg.connect(
            self.url, autocommit=True, prepare_threshold=None, connect_timeout=10
        )


def _rows(connection: psycopg.Connection, sql: str, values: tuple[object, ...]) -> Rows:
    # Bytes are faster in binary. Several statements, as in KEEPALIVE, can be sent only as text.
    cursor = connection.execute(sql, values or None, binary=bool(values))
    return cursor.fetchall() if cursor.description else []


def _unlock_and_close(connection: psycopg.Connection) -> None:
    """Unlock first. Closing frees the lock too, but perhaps after the next message has come."""
    with connection, suppress(psycopg.OperationalError):
        connection.execute("SELECT pg_advisory_unlock_all()")
