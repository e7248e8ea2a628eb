"""Stores A2A tasks in SQLite. Each task is visible only to the caller that created it."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from a2a.types import InternalError, Task, TaskState, TaskStatus
from a2a.utils import new_agent_text_message
from a2a.utils.errors import ServerError

from .task_ids import Origin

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


def is_finished(task: Task) -> bool:
    """Return whether the task's message has an outcome, which may be a wait for approval."""
    return task.status.state not in (TaskState.submitted, TaskState.working)


def _stage(task: Task) -> int:
    """Return the value of the column `finished`: 0 if running, 1 if over, and 2 if waiting."""
    return 2 if task.status.state == TaskState.input_required else int(is_finished(task))


class SqliteTasks:
    """Keeps the newest tasks: in the file at `path`, or else in memory."""

    def __init__(self, path: Path | None = None) -> None:
        self._kept = KEPT_ON_DISK if path else KEPT_IN_MEMORY
        self._lost: dict[str, tuple[str, Task]] = {}
        self._is_failing, self._unpruned = False, 0
        try:
            # A server may be made in one thread, and run in another.
            self._db = sqlite3.connect(
                path or ":memory:", isolation_level=None, check_same_thread=False
            )
            if self._db.execute("PRAGMA user_version").fetchone()[0] > VERSION:
                raise sqlite3.DatabaseError("a newer strands-patterns wrote it")
            self._db.executescript(_SCHEMA)
            old = "SELECT 1 FROM tasks WHERE message_id IS NOT NULL LIMIT 1"
            self._has_random_ids = bool(self._db.execute(old).fetchall())
            """An earlier release used random task ids, and filled the column `message_id`."""
            cut_off = self._db.execute("SELECT caller, task FROM tasks WHERE NOT finished")
            for caller, text in cut_off.fetchall():
                why = "The service stopped while this task was running."
                self._write(caller, _failed(Task.model_validate_json(text), why))
        except (sqlite3.Error, ValueError, ServerError) as error:
            raise ValueError(f"Cannot open the task store {path}: {error}") from error

    def save(self, task: Task, caller: str) -> None:
        self._write(caller, task)
        self._lost.pop(task.id, None)
        self.is_healthy()

    def save_or_fail(self, task: Task, caller: str) -> Task:
        """Save the task and return it. If it cannot be saved, return it as a failed task."""
        try:
            self.save(task, caller)
        except ServerError:
            task = _failed(task, "The task could not be stored.")
            self._lost[task.id] = caller, task  # Until this can be written.
            if len(self._lost) > KEPT_IN_MEMORY:
                del self._lost[next(iter(self._lost))]
        return task

    def is_healthy(self) -> bool:
        """Return whether the store can be written.

        After a failure this tries a write. If that works, tasks that could not be saved are stored
        as failed.
        """
        if self._is_failing or self._lost:
            try:
                self._run("INSERT OR REPLACE INTO tasks VALUES ('', '', '', 1, zeroblob(20000))")
                self._run("DELETE FROM tasks WHERE id = ''")
                for name, (caller, task) in list(self._lost.items()):
                    if self._run(
                        "SELECT id FROM tasks WHERE id = ?", name
                    ):  # Otherwise no caller knows it.
                        self._write(caller, task)
                    del self._lost[name]
            except ServerError:
                return False
            self._is_failing = False
        return True

    def get(self, task_id: str, caller: str) -> Task | None:
        return self._newest("id = ? AND +caller = ?", task_id, caller)

    def started_by(self, origin: Origin, *, in_any_context: bool = False) -> Task | None:
        """Return the latest task that this message began."""
        prefix, caller = origin.prefix, origin.caller
        # The plus keeps SQLite on the index of ids.
        task = self._newest("id > ? AND id < ? AND +caller = ?", prefix, prefix + "~", caller)
        if task or not self._has_random_ids:
            return task
        task = self._newest("message_id = ? AND caller = ?", origin.message_id, caller)
        return task if task and (in_any_context or task.context_id == origin.context_id) else None

    def close(self) -> None:
        self._db.close()

    def _newest(self, condition: str, *values: str) -> Task | None:
        sql = f"SELECT id, task FROM tasks WHERE {condition} ORDER BY +rowid DESC LIMIT 1"
        rows = self._run(sql, *values)
        if not rows or rows[0][0] in self._lost:
            return self._lost[rows[0][0]][1] if rows else None
        with _hiding_the_cause():
            return Task.model_validate_json(rows[0][1])

    def _write(self, caller: str, task: Task) -> None:
        with _hiding_the_cause():
            row = task.id, caller, _stage(task), task.model_dump_json(exclude_none=True)
        self._run(
            "INSERT INTO tasks VALUES (?, ?, NULL, ?, ?) ON CONFLICT (id) DO UPDATE"
            " SET finished = excluded.finished, task = excluded.task WHERE finished != 1",
            *row,
        )
        self._unpruned += is_finished(task)
        if self._unpruned > self._kept // 100:
            self._unpruned = 0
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
    first = (task.history or [])[:1]
    return task.model_copy(update={"status": status, "history": first, "artifacts": None})


@contextmanager
def _hiding_the_cause() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a2a-sdk would send the error's text to the caller.
        log.error("The task store failed: %r", error)
        raise ServerError(InternalError(message="The task store is unavailable.")) from error
