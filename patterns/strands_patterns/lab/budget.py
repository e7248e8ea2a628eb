"""The limits of one run. They sit at the model, where every agent's calls pass.

The SDK's own limits miss an agent behind A2A, and retries that steering asks for.
"""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from strands.models.model import Model

from strands_scenarios import RunFailed
from strands_testkit import Request
from strands_testkit.model import KitModel, ask
from strands_testkit.reply import Reply

from .models import advice
from .settings import Settings


class Budget:
    def __init__(self, settings: Settings, size: int, on_call: Callable[[str], None]) -> None:
        self.settings, self.on_call = settings, on_call
        self.max_turns = settings.max_turns or 100 + 10 * size
        self.max_tokens = settings.max_tokens or 5 * settings.context_window + 100_000 * size
        self.seconds = settings.timeout or 600 + 60 * size
        self.turns = self.tokens = 0
        self.stopped: str | None = None
        """Why no further call is made."""
        self.exhausted = False

    def wrap(self, role: str, model: Model) -> Model:
        return _Metered(self, role, model)

    async def in_time(self, work: Coroutine[Any, Any, None]) -> None:
        """Do the work, unless the time limit or Ctrl-C comes first."""
        task = asyncio.create_task(work)
        try:
            if (await asyncio.wait([task], timeout=self.seconds))[0]:
                return task.result()
            self.exhaust(f"{self.seconds:g} s", "--timeout")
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


class _Metered(KitModel):
    def __init__(self, budget: Budget, role: str, model: Model) -> None:
        super().__init__(model.get_config())
        self._budget, self._role, self._model = budget, role, model

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        budget = self._budget
        budget.spend_turn()
        budget.on_call(self._role)
        try:
            reply = await ask(self._model, request, **options)
        except Exception as error:
            # The SDK would retry for two minutes against a provider that has never answered.
            if not budget.tokens and (what_to_do := advice(error, budget.settings)):
                budget.stopped = what_to_do
                raise RunFailed(what_to_do) from error
            raise
        budget.tokens += reply.input_tokens + reply.output_tokens
        return reply
