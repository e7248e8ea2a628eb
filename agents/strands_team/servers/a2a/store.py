"""Tasks in SQLite, each visible only to the caller that made it."""

import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from a2a.server.context import ServerCallContext
from a2a.server.tasks import TaskStore
from a2a.types import InternalError, Task, TaskState, TaskStatus
from a2a.utils import new_agent_text_message
from a2a.utils.errors import ServerError

log = logging.getLogger(__name__)

VERSION = 1
KEPT_IN_MEMORY = 1_000
KEPT_ON_DISK = 100_000
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS tasks (
    id TEXT UNIQUE, caller TEXT, message_id TEXT, finished INTEGER, task TEXT
);
CREATE INDEX IF NOT EXISTS by_message ON tasks (caller, message_id);
PRAGMA user_version = {VERSION};
"""


def caller_of(context: ServerCallContext | None) -> str:
    return context.user.user_name if context else ""


def is_finished(task: Task) -> bool:
    """Whether its message has an outcome, which may be to wait for a person."""
    return task.status.state not in (TaskState.submitted, TaskState.working)


def _stage(task: Task) -> int:
    """For the column `finished`: 0 while it runs, 1 once it is over, and 2 while it waits."""
    return 2 if task.status.state == TaskState.input_required else int(is_finished(task))


class SqliteTasks(TaskStore):
    """Keeps the newest tasks: in the file at `path`, or else in memory."""

    def __init__(self, path: Path | None = None) -> None:
        self._kept = KEPT_ON_DISK if path else KEPT_IN_MEMORY
        self.on_lost: Callable[[str], None] = lambda task_id: None
        """Told of a task that could not be saved."""
        self._lost: dict[str, tuple[str, Task]] = {}
        self._is_failing = False
        try:
            # A server may be made in one thread, and run in another.
            self._db = sqlite3.connect(
                path or ":memory:", isolation_level=None, check_same_thread=False
            )
            if self._db.execute("PRAGMA user_version").fetchone()[0] > VERSION:
                raise sqlite3.DatabaseError("a newer strands-patterns wrote it")
            self._db.executescript(_SCHEMA)
            cut_off = self._db.execute("SELECT caller, task FROM tasks WHERE NOT finished")
            for caller, text in cut_off.fetchall():
                why = "The service stopped while this task was running."
                self._write(caller, _failed(Task.model_validate_json(text), why))
        except (sqlite3.Error, ValueError, ServerError) as error:
            raise ValueError(f"Cannot open the task store {path}: {error}") from error

    async def save(self, task: Task, context: ServerCallContext | None = None) -> None:
        try:
            self._write(caller_of(context), task)
        except ServerError:
            # Until this can be written too, it is what a caller who asks for the task is told.
            self._lost[task.id] = caller_of(context), _failed(task, "The task could not be stored.")
            if len(self._lost) > KEPT_IN_MEMORY:
                del self._lost[next(iter(self._lost))]
            self.on_lost(task.id)
            raise
        self.is_well()

    def is_well(self) -> bool:
        """After a failure, finds out by writing. Tasks that were lost are then stored as failed."""
        if self._is_failing or self._lost:
            try:
                self._run("INSERT OR REPLACE INTO tasks VALUES ('', '', '', 1, zeroblob(20000))")
                self._run("DELETE FROM tasks WHERE id = ''")
                for name, (caller, task) in list(self._lost.items()):
                    if self._run("SELECT id FROM tasks WHERE id = ?", name):  # Or no caller has it.
                        self._write(caller, task)
                    del self._lost[name]
            except ServerError:
                return False
            self._is_failing = False
        return True

    async def get(self, task_id: str, context: ServerCallContext | None = None) -> Task | None:
        return self._one("id", task_id, context)

    async def delete(self, task_id: str, context: ServerCallContext | None = None) -> None:
        self._run("DELETE FROM tasks WHERE id = ? AND caller = ?", task_id, caller_of(context))

    def started_by(self, message_id: str, context: ServerCallContext | None) -> Task | None:
        return self._one("message_id", message_id, context)

    def close(self) -> None:
        self._db.close()

    def _one(self, column: str, value: str, context: ServerCallContext | None) -> Task | None:
        sql = f"SELECT id, task FROM tasks WHERE {column} = ? AND caller = ?"
        rows = self._run(sql, value, caller_of(context))
        if not rows or rows[0][0] in self._lost:
            return self._lost[rows[0][0]][1] if rows else None
        with _hiding_the_cause():
            return Task.model_validate_json(rows[0][1])

    def _write(self, caller: str, task: Task) -> None:
        message_id = task.history[0].message_id if task.history else None
        with _hiding_the_cause():
            row = (
                task.id,
                caller,
                message_id,
                _stage(task),
                task.model_dump_json(exclude_none=True),
            )
        self._run(
            "INSERT INTO tasks VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE"
            " SET finished = excluded.finished, task = excluded.task WHERE finished != 1",
            *row,
        )
        if is_finished(task):
            old = "rowid <= (SELECT max(rowid) FROM tasks) - ?"
            self._run(f"DELETE FROM tasks WHERE {old} AND finished", self._kept)

    def _run(self, sql: str, *values: object) -> list[tuple[str, ...]]:
        with _hiding_the_cause():
            try:
                return self._db.execute(sql, values).fetchall()
            except sqlite3.Error:
                self._is_failing = True
                raise


def _failed(task: Task, why: str) -> Task:
    status = TaskStatus(state=TaskState.failed, message=new_agent_text_message(why))
    return Task(
        id=task.id, context_id=task.context_id, status=status, history=(task.history or [])[:1]
    )


@contextmanager
def _hiding_the_cause() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The stock handler would send its text to the caller.
        log.error("The task store failed: %r", error)
        raise ServerError(InternalError(message="The task store is unavailable.")) from error
