"""Conversations in Postgres, for any number of workers. Extra: `postgres`.

    database = Postgres("postgresql://app@db.internal/app")
    database.create_table()
    Conversation(team, name="ada", storage=database, lock=database.lock)

A message holds one connection while it runs, so allow as many as you have messages at once. The
lock belongs to that session, so do not connect through PgBouncer in transaction mode.
"""

import asyncio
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
LOCK = "SELECT pg_try_advisory_lock(hashtextextended(%s, 0))"
UPSERT = """
INSERT INTO conversation_files VALUES (%s, %s)
ON CONFLICT (key) DO UPDATE SET data = excluded.data"""

Rows = list[tuple[Any, ...]]


class Postgres(Storage):
    """It uses psycopg's blocking connections in threads. An async connection belongs to one event
    loop, and Strands runs an agent inside a sync tool on another."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._locked: ContextVar[psycopg.Connection | None] = ContextVar("locked", default=None)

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
        def run(connection: psycopg.Connection) -> Rows:
            cursor = connection.execute(sql, values, binary=True)
            return cursor.fetchall() if cursor.description else []

        def run_alone() -> Rows:
            with self._connect() as connection:
                return run(connection)

        held = self._locked.get()
        return await (asyncio.to_thread(run, held) if held else asyncio.to_thread(run_alone))

    def _connect(self) -> psycopg.Connection:
        # A prepared search by prefix would not use the index.
        return psycopg.connect(self.url, autocommit=True, prepare_threshold=None)


def _unlock_and_close(connection: psycopg.Connection) -> None:
    """To close it would free the lock too, but perhaps only after the next message has come."""
    with connection, suppress(psycopg.OperationalError):
        connection.execute("SELECT pg_advisory_unlock_all()")
