"""A run on disk, which a later process can finish.

    runs/RUN_ID/run.json      the request, the options and the latest result
    runs/RUN_ID/session-N/    the team's conversation, for attempt N
    runs/RUN_ID/...           the job's own files

A run that stopped for approval continues its conversation. A run that failed or was killed starts
again from its request. A stored job must therefore be safe to repeat, and must save the person's
answer itself.

Format 1 had the SDK's sessions in place of a conversation. Such a run starts again when it gets its
answer.
"""

import hashlib
import os
import re
import secrets
import shutil
import sqlite3
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from strands_scenarios import BadInput, RunFailed

from ..catalog import PATTERNS, SCENARIOS, STORED_SCENARIO, Settings, scenario_module
from .attempt import Waiting
from .inputs import plans
from .job import Job
from .models import models
from .run import Run
from .runner import execute

VERSION = 3

Json = dict[str, Any]


class StorableJob(Job):
    """A job with side effects. Its scenario's module has `restored(case, request)`."""

    own_file: str
    answer_hint: str

    @abstractmethod
    def request_json(self) -> Json: ...

    @abstractmethod
    def create_in(self, folder: Path) -> None: ...

    @abstractmethod
    def check_whole(self, folder: Path) -> None:
        """Raise ValueError, OSError or sqlite3.Error if its own file is damaged."""

    @abstractmethod
    def read_answer(self, approves: bool, edit: str | None) -> Any:
        """Return the answer that the options of `resume` give."""

    @abstractmethod
    def read_reply(self, typed: str) -> Any:
        """Return the answer that a person typed at the `prompt`, or None for "later"."""

    @abstractmethod
    def prompt(self, pending: Any) -> str: ...

    @abstractmethod
    def keep_answer(self, folder: Path, waiting: Waiting, answer: Any, settings: Settings) -> Any:
        """Save the answer, and return the message that resumes the run.

        Raise BadInput if the rules would refuse the answer.
        """

    @abstractmethod
    def kept_answer(self, folder: Path) -> Any: ...

    @abstractmethod
    def attempt(self, folder: Path, sessions: Path, message: Any) -> Job:
        """Return this job, set up on the stored state.

        With no `message` it starts from the request.
        """


class _Versioned(BaseModel):
    version: int


class Record(_Versioned):
    scenario: str = STORED_SCENARIO
    pattern: str
    case: str
    request: Json
    settings: Settings
    status: str = "running"
    attempt: int = 0
    interrupts: list[str] = []
    session_digest: str = ""
    output: Json = {}


class StoredRun:
    def __init__(self, state: Path, run_id: str) -> None:
        self.id, self.folder = run_id, state / "runs" / run_id
        if not re.fullmatch(r"[\w-]{1,64}", run_id) or not self.folder.is_dir():
            raise BadInput(
                f"There is no run {run_id!r} in {state}. `strands-patterns list` shows the "
                "unfinished runs."
            )
        self._lock = FileLock(state / "locks" / run_id)
        self.record = self._read()
        with self._damage("run.json"):
            restored = scenario_module(self.record.scenario).restored
            self.job: StorableJob = restored(self.record.case, self.record.request)
        self.runs: list[Run] = []

    @classmethod
    def create(cls, state: Path, job: StorableJob, pattern: str, settings: Settings) -> "StoredRun":
        """Store a new run. Its folder appears complete or not at all."""
        _check_runnable(job, pattern, settings)
        run_id = secrets.token_hex(4)
        draft = state / "runs" / f".{run_id}"
        where: Json = {"scenario": job.scenario, "pattern": pattern, "case": job.case}
        record = Record(version=VERSION, **where, request=job.request_json(), settings=settings)
        try:
            with _writing(state):
                draft.mkdir(parents=True, mode=0o700)
                job.create_in(draft)
                _write(draft / "run.json", record)
                draft.rename(draft.with_name(run_id))
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return cls(state, run_id)

    def advance(
        self,
        answer: Any,
        on_call: Callable[[str], None],
        summarise: Callable[[Run, Json], Json],
        **changes: Any,
    ) -> Json:
        """Run until the job ends or needs approval, and return the run's JSON.

        A second process waits for the first to finish. `summarise` receives this attempt and the
        JSON so far. `changes` replace stored settings, such as a limit that stopped the run.
        """
        with _writing(self.folder), self._lock:
            record = self.record = self._read()
            self._check_whole()
            is_waiting = record.status == "waiting"
            if record.status == "completed" or (is_waiting and not answer):
                return record.output
            record.settings = _changed(record.settings, changes)
            _check_runnable(self.job, record.pattern, record.settings)
            message = None
            if answer and is_waiting:
                waiting = Waiting(record.interrupts, record.output["pending"])
                message = self.job.keep_answer(self.folder, waiting, answer, record.settings)
                if record.version == 1:  # Its sessions cannot go on, so the run starts again.
                    message, record.attempt = None, record.attempt + 1
            elif answer and answer != self.job.kept_answer(self.folder):
                raise BadInput(
                    f"Run {self.id} is not waiting for an answer. Resume it without --approve, "
                    "--reject or --edit."
                )
            else:
                record.attempt += 1
            record.version, record.status = VERSION, "running"
            _write(self.folder / "run.json", record)

            job = self.job.attempt(self.folder, self.sessions, message)
            self.runs.append(run := execute(job, record.pattern, record.settings, on_call=on_call))
            record.status, record.interrupts = run.status, run.waiting.ids if run.waiting else []
            record.output = summarise(run, record.output) | {"run_id": self.id}
            record.session_digest = self._digest()
            _write(self.folder / "run.json", record)
            return record.output

    @property
    def sessions(self) -> Path:
        return self.folder / f"session-{self.record.attempt}"

    def _digest(self) -> str:
        contents = (file.read_bytes() for file in sorted(self.sessions.rglob("*.json")))
        return hashlib.sha256(b"".join(contents)).hexdigest()

    def _read(self) -> Record:
        with self._damage("run.json"):
            content = (self.folder / "run.json").read_bytes()
            if (version := _Versioned.model_validate_json(content).version) > VERSION:
                raise RunFailed(
                    f"Run {self.id} was stored in a newer format ({version}). Upgrade "
                    "strands-patterns."
                )
            record = Record.model_validate_json(content)
            needed = {"waiting": "pending", "completed": "result"}.get(record.status)
            is_known = record.pattern in PATTERNS and record.scenario in SCENARIOS
            if not is_known or (needed and needed not in record.output):
                raise ValueError("it was changed after the run saved it")
            return record

    def _check_whole(self) -> None:
        with self._damage(self.job.own_file):
            self.job.check_whole(self.folder)
        with self._damage(self.sessions.name):
            if self.record.status == "waiting" and self._digest() != self.record.session_digest:
                raise ValueError("it was changed after the run saved it")

    @contextmanager
    def _damage(self, part: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, sqlite3.Error) as error:
            reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            message = f"Run {self.id} is damaged, and was left as it is. {self.folder / part}"
            raise RunFailed(f"{message}: {reason}") from error


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise RunFailed(f"Cannot write to {folder}: {reason}. Make room, and try again.") from error


def _changed(settings: Settings, changes: Json) -> Settings:
    """Apply changes to the stored settings.

    A new model resets the options of the old one. Otherwise the new provider's key would be sent to
    the old provider's address.
    """
    if "model" in changes and (changes["model"], changes["role_models"]) != (
        settings.model,
        settings.role_models,
    ):
        names = "base_url", "temperature", "max_output", "cache", "hand_over"
        changes = {name: getattr(Settings, name) for name in names} | changes
    return replace(settings, **changes)


def _check_runnable(job: Job, pattern: str, settings: Settings) -> None:
    """Raise if the run cannot start.

    Call this before writing anything, so that a missing key neither leaves a stored run behind nor
    uses up a person's answer.
    """
    plans([job], [pattern], settings)
    models(settings, job, pattern)


def open_runs(state: Path) -> Iterator[dict[str, str]]:
    """Yield the stored runs that have not completed."""
    for folder in sorted((state / "runs").glob("[!.]*")):
        try:
            record = StoredRun(state, folder.name).record
        except (RunFailed, BadInput):
            yield {"run_id": folder.name, "status": "unreadable", "pattern": "", "case": ""}
        else:
            if record.status != "completed":
                shown = record.model_dump(include={"status", "pattern", "case"})
                yield {"run_id": folder.name, **shown}


def _write(path: Path, record: Record) -> None:
    draft = path.with_suffix(".tmp")
    with draft.open("wb") as file:
        file.write(record.model_dump_json(indent=2).encode())
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
