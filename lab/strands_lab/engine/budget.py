"""Enforces the limits of one run, by wrapping the model that every agent's calls go through.

The SDK's own limits do not count an agent behind A2A, or the retries that steering asks for.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any

from strands.models.model import Model
from strands.types.exceptions import ContextWindowOverflowException

from strands_scenarios import RunFailed
from strands_team.retries import broke_in_the_stream
from strands_testkit import Request
from strands_testkit.model.models import Wrapper, ask
from strands_testkit.model.reply import Reply

from ..catalog import WINDOW
from ..sdk import RETRIED_ERRORS
from .other_models import note_a_measured_call
from .provider_errors import advice, is_out_of_credit, status_of
from .run import Run


class Budget:
    def __init__(
        self, run: Run, on_call: Callable[[str], None], stop: threading.Event | None
    ) -> None:
        settings, size = run.settings, run.job.size
        self.run, self.on_call, self._stop = run, on_call, stop or threading.Event()
        self.max_turns = settings.max_turns or 100 + 10 * size
        self.max_tokens = (
            settings.max_tokens or 5 * (settings.context_window or WINDOW) + 100_000 * size
        )
        self.turns = self.tokens = 0
        self.stopped: str | None = None
        """Why no further call is made."""
        self.exhausted = False

    def wrap(self, role: str, model: Model) -> Model:
        return _Metered(self, role, model)

    async def in_time(self, work: Coroutine[Any, Any, None]) -> None:
        """Do the work, unless the time limit or Ctrl-C comes first."""
        task, seconds = asyncio.create_task(work), self.run.seconds_allowed
        deadline = time.monotonic() + seconds
        try:
            while not self._stop.is_set():
                if (left := deadline - time.monotonic()) <= 0:
                    return self.exhaust(f"{seconds:g} s", "--timeout")
                if (await asyncio.wait([task], timeout=min(left, 0.2)))[0]:
                    return task.result()
        finally:
            while not task.done():  # On Python 3.11 a Graph can swallow a cancellation.
                self.stopped = self.stopped or "The run was stopped."  # For agents in threads.
                task.cancel()
                await asyncio.wait([task], timeout=1)

    def exhaust(self, limit: str, option: str) -> None:
        self.exhausted = True
        self.stopped = self.stopped or f"The run reached its limit of {limit}. Raise {option}."

    def spend_turn(self) -> None:
        if self.turns >= self.max_turns:
            self.exhaust(f"{self.max_turns:,} model calls", "--max-turns")
        elif self.tokens >= self.max_tokens:
            self.exhaust(f"{self.max_tokens:,} tokens", "--max-tokens")
        if self.stopped:
            raise RunFailed(self.stopped)
        self.turns += 1


class _Metered(Wrapper):
    def __init__(self, budget: Budget, role: str, model: Model) -> None:
        super().__init__(model)
        self._budget, self._role = budget, role

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        budget, settings = self._budget, self._budget.run.settings
        note_a_measured_call()
        budget.spend_turn()
        budget.on_call(self._role)
        is_ollama = settings.model_of(self._role).startswith("ollama:")
        # Ollama drops the start of a request that does not fit, and says nothing.
        if is_ollama and request.tokens > (window := self.context_window_limit or WINDOW):
            budget.stopped = (
                f"The {self._role}'s request of about {request.tokens:,} tokens does not fit the "
                f"window of {window:,}. Raise --context-window."
            )
            budget.run.overflowed = True
            raise ContextWindowOverflowException(budget.stopped)
        try:
            reply = await ask(self.inner, request, **options)
        except Exception as error:
            # The SDK would retry for two minutes where waiting cannot help.
            is_lasting = not budget.tokens or is_out_of_credit(error)
            if is_lasting and (what_to_do := advice(error, settings, self._role)):
                budget.stopped, budget.run.provider_failed = what_to_do, True
                raise RunFailed(what_to_do) from error
            # A provider's own client tries again after any other failure of its server.
            if broke_in_the_stream(error) or (is_ollama and (status_of(error) or 0) >= 500):
                raise RETRIED_ERRORS[0](str(error)) from error
            raise
        budget.tokens += reply.input_tokens + reply.output_tokens
        return reply
