"""A refund run on disk, which a later process can finish.

    runs/RUN_ID/run.json      the request, the options and the latest result
    runs/RUN_ID/shop.db       the run's shop, with its ledger
    runs/RUN_ID/session-N/    the SDK's sessions, for attempt N

A run that waits goes on from the SDK's session. One that was killed, or failed, starts again with
a new session, because the SDK repeats or loses steps when it restores a Graph in mid-flight. That
is safe: the tools are idempotent, and a person's answer is in the ledger.
"""

import hashlib
import os
import re
import secrets
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, ValidationError
from strands.storage import LocalFileStorage

from strands_scenarios import BadInput, ModelFor, RunFailed
from strands_scenarios.refunds import rules
from strands_scenarios.refunds.desk import Desk, Prompt, answers
from strands_scenarios.refunds.ledger import Ledger
from strands_scenarios.refunds.records import Answer, RefundRequest
from strands_scenarios.refunds.shop import Shop
from strands_scenarios.usage import Usage

from .inputs import patterns_for
from .job import Outcome
from .models import models
from .refunds_job import RefundsJob
from .runner import Run, execute
from .settings import PATTERNS, Settings

VERSION = 1


class _Versioned(BaseModel):
    version: int


class Record(_Versioned):
    pattern: str
    case: str
    request: RefundRequest
    settings: Settings
    status: str = "running"
    attempt: int = 0
    interrupts: list[str] = []
    session_digest: str = ""
    output: dict[str, Any] = {}


class StoredRun:
    def __init__(self, state: Path, run_id: str) -> None:
        self.id, self.folder = run_id, state / "runs" / run_id
        if not re.fullmatch(r"[\w-]{1,64}", run_id) or not self.folder.is_dir():
            raise BadInput(f"There is no run {run_id!r} in {state}. `list` shows the open ones.")
        self._lock = FileLock(state / "locks" / run_id)
        self.shop = Shop(self.folder / "shop.db")
        self.record = self._read()
        self.runs: list[Run] = []

    @classmethod
    def create(cls, state: Path, job: RefundsJob, pattern: str, settings: Settings) -> "StoredRun":
        """The run appears whole or not at all."""
        run_id = secrets.token_hex(4)
        draft = state / "runs" / f".{run_id}"
        record = Record(
            version=VERSION, pattern=pattern, case=job.case, request=job.request, settings=settings
        )
        _check_runnable(record)
        draft.mkdir(parents=True, mode=0o700)
        Shop.create(draft / "shop.db")
        _write(draft / "run.json", record)
        draft.rename(draft.with_name(run_id))
        return cls(state, run_id)

    def advance(
        self, answer: Answer | None, on_call: Callable[[str], None], **changes: Any
    ) -> dict[str, Any]:
        """Take the run as far as it goes, and give its JSON. A second process waits its turn.

        `changes` replace stored settings, such as a limit that stopped the run.
        """
        with self._lock:
            record = self.record = self._read()
            self._check_whole()
            waiting = record.status == "waiting"
            if record.status == "completed" or (waiting and not answer):
                return record.output
            record.settings = replace(record.settings, **changes)
            _check_runnable(record)
            prompt: Prompt = record.request.prompt
            if answer and waiting:
                self._note(answer)
                prompt = answers(record.interrupts, answer.model_dump(mode="json"))
            elif answer and answer != self._ledger.read().answer:
                raise BadInput(f"Run {self.id} is not waiting for an answer. Resume it with none.")
            else:
                record.attempt += 1
            record.status = "running"
            _write(self.folder / "run.json", record)

            job = _Attempt(self, prompt)
            self.runs.append(run := execute(job, record.pattern, record.settings, on_call=on_call))
            self._finish(run, job.interrupts)
            return record.output

    @property
    def sessions(self) -> Path:
        return self.folder / f"session-{self.record.attempt}"

    @property
    def _ledger(self) -> Ledger:
        return Ledger(self.shop, self.record.request)

    def _note(self, answer: Answer) -> None:
        """An edit that the rules would deny is refused here, while the run can still wait."""
        proposal = self.record.output["pending"]
        if answer.amount and self.record.settings.rules:
            known = replace(self._ledger.read(), answer=answer)
            edited = {**known.eligibility, "amount": answer.amount}
            if rules.provenance("issue_refund", edited, known):
                most = known.eligibility["amount"]
                raise BadInput(f"The rules allow {most} at most. The run is still waiting.")
        self._ledger.note_answer(proposal, answer)

    def _finish(self, run: Run, interrupts: list[str]) -> None:
        record, output = self.record, run.to_json()
        earlier = Usage(**record.output.get("metrics", {}))
        output |= {"metrics": earlier.then(run.metrics).model_dump(), "run_id": self.id}
        if "cost_usd" in output:
            output["cost_usd"] += record.output.get("cost_usd", 0)
        if self._ledger.read().answer not in (None, Answer(approved=True)):
            output["correct"] = None  # The case's expected result is for a plain approval.
        record.status, record.output, record.interrupts = run.status, output, interrupts
        record.session_digest = self._digest()
        _write(self.folder / "run.json", record)

    def _digest(self) -> str:
        contents = (file.read_bytes() for file in sorted(self.sessions.rglob("*.json")))
        return hashlib.sha256(b"".join(contents)).hexdigest()

    def _read(self) -> Record:
        with self._damage("run.json"):
            content = (self.folder / "run.json").read_bytes()
            if (version := _Versioned.model_validate_json(content).version) != VERSION:
                raise RunFailed(f"Run {self.id} has format {version}. Upgrade strands-patterns.")
            record = Record.model_validate_json(content)
            needed = {"waiting": "pending", "completed": "result"}.get(record.status)
            if record.pattern not in PATTERNS or (needed and needed not in record.output):
                raise ValueError("it is not as the run left it")
            return record

    def _check_whole(self) -> None:
        with self._damage("shop.db"):
            if self.shop.query("PRAGMA quick_check") != [{"quick_check": "ok"}]:
                raise ValueError("it fails SQLite's own check")
            self._ledger.read()
        with self._damage(self.sessions.name):
            if self.record.status == "waiting" and self._digest() != self.record.session_digest:
                raise ValueError("it is not as the run left it")

    @contextmanager
    def _damage(self, part: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, sqlite3.Error) as error:
            reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            message = f"Run {self.id} is damaged, and was left as it is. {self.folder / part}"
            raise RunFailed(f"{message}: {reason}") from error


class _Attempt(RefundsJob):
    def __init__(self, stored: StoredRun, prompt: Prompt) -> None:
        super().__init__(stored.record.case, stored.record.request)
        self.stored, self.prompt = stored, prompt
        self.interrupts: list[str] = []

    async def solve(
        self, pattern: str, model_for: ModelFor, settings: Settings, outcome: Outcome
    ) -> None:
        storage = LocalFileStorage(str(self.stored.sessions))
        shop = self.stored.shop
        desk = Desk(shop, self.request, model_for, settings.rules, settings.cedar, storage)
        self.interrupts = await self.attempt(pattern, desk, self.prompt, settings, outcome)


def _check_runnable(record: Record) -> None:
    """Before anything is written, so that a missing key leaves no run and uses up no answer."""
    job = RefundsJob(record.case, record.request)
    patterns_for(job, [record.pattern], record.settings)
    models(record.settings, job.policies)


def open_runs(state: Path) -> Iterator[dict[str, str]]:
    """The stored runs that are not completed."""
    for folder in sorted((state / "runs").glob("[!.]*")):
        try:
            record = StoredRun(state, folder.name).record
        except (RunFailed, BadInput):
            yield {"run_id": folder.name, "status": "unreadable", "pattern": "", "case": ""}
        else:
            if record.status != "completed":
                yield {
                    "run_id": folder.name,
                    **record.model_dump(include={"status", "pattern", "case"}),
                }


def _write(path: Path, record: Record) -> None:
    draft = path.with_suffix(".tmp")
    with draft.open("wb") as file:
        file.write(record.model_dump_json(indent=2, by_alias=True).encode())
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
