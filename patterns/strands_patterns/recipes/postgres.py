"""Stores conversations in Postgres, for any number of workers. It needs the `postgres` extra.

    database = Postgres("postgresql://app@db.internal/app")
    database.create_table()
    Conversation(team, name="ada", storage=database, lock=database.lock)

`Conversation` comes from our optional library, strands_team. Each message holds one connection
while it is being handled, so allow as many connections as you have messages in progress. The lock
belongs to that connection's session, so do not connect through PgBouncer in transaction mode.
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

    It uses psycopg's blocking connections, in threads. An async connection would be tied to one
    event loop, and an agent that is called from a sync tool runs on a different loop.
    """

    def __init__(self, url: str) -> None:
        if url.startswith("postgresql+"):  # psycopg's own error would quote the password.
            raise ValueError("Start the URL with postgresql://, without a +driver part.")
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
        """Lock one conversation while a message is handled, or raise if it is already locked.

        Postgres frees the lock if this process dies. The message's writes use the connection that
        holds the lock. So a process that has lost the lock cannot record a side effect, and
        therefore does not run it.
        """
        connection = await asyncio.to_thread(self._connect)
        token = self._locked.set(connection)
        try:
            await self._run(KEEPALIVE)
            [(is_ours,)] = await self._run(LOCK, f"conversation {name!a}")
            if not is_ours:
                raise ConcurrencyException(
                    "An earlier message in this conversation is still running."
                )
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
        """Run a query while no lock is held, for example to read a conversation's history.

        These queries share one connection, which is replaced if it has been lost.
        """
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
    """Release the lock first, as closing alone may release it too late for the next message."""
    with connection, suppress(psycopg.OperationalError):
        connection.execute("SELECT pg_advisory_unlock_all()")
