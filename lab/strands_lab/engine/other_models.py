"""Finds the model calls in a user's code that do not go through `model_for`.

The trace lacks such a call, so a wiring that makes one would look cheaper than it is. An offline
run is stopped, and any other run adds the call to its costs.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any

from strands_scenarios import RunFailed
from strands_scenarios.usage import Usage
from strands_testkit.fixture.providers import provider_class

from .. import sdk
from . import threads
from .attempt import Attempt


@dataclass
class _Call:
    is_traced: bool = False


_call: ContextVar[_Call | None] = ContextVar("call", default=None)


@contextmanager
def measuring(run: Attempt) -> Iterator[None]:
    """Check each model call that the user's code makes in this block, in any thread."""
    _install()
    with threads.following(run):
        yield


def note_a_traced_call() -> None:
    """Note that the SDK's current call has reached a model from `model_for`.

    The agent's model may be the user's own wrapper around that one, so its class cannot tell.
    """
    if call := _call.get():
        call.is_traced = True


@cache
def _install() -> None:
    def checking(original: Any) -> Any:
        @wraps(original)
        def method(proxy: Any, *args: Any, **options: Any) -> Any:
            if not (run := threads.current_run()):
                return original(proxy, *args, **options)
            model, agent = sdk.model_and_agent_of(proxy)
            caller = _Caller(run, agent.name if agent else None, type(model).__name__)
            if run.settings.is_offline and provider_class(model):
                raise caller.stop_the_run()  # Before it spends any money.
            return _checked(original(proxy, *args, **options), caller)

        return method

    sdk.wrap_model_calls(checking)


@dataclass(frozen=True)
class _Caller:
    run: Attempt
    agent: str | None
    model: str

    def __str__(self) -> str:
        who = f"The agent {self.agent!r}" if self.agent else "A summary or structured_output()"
        return f"{who} uses {self.model}, which did not come from model_for"

    def stop_the_run(self) -> RunFailed:
        """Mark the run as "cannot simulate", even if the wiring catches the returned error."""
        self.run.unplayable = (
            f"{self}, so an offline run cannot measure it. Give it model_for(NAME) as its model."
        )
        return RunFailed(self.run.unplayable)

    def add_to_the_costs(self, usage: dict[str, int]) -> None:
        written = usage.get("outputTokens", 0)
        read = usage.get("totalTokens", written) - written  # This includes cached tokens.
        counts = Usage(
            model_calls=1, input_tokens=read, output_tokens=written, peak_context_tokens=read
        )
        self.run.count(self.agent or self.model, counts)
        self.run.caveats.append(
            f"{self}. Its calls are counted from the tokens that it reports, and priced like the "
            "main model's. They are not recorded or limited, and KEEP_FROM is not checked in them."
        )


async def _checked(events: Any, caller: _Caller) -> AsyncIterator[Any]:
    _call.set(call := _Call())
    usage: dict[str, int] = {}
    is_offline, stop_reason = caller.run.settings.is_offline, None
    try:
        async with aclosing(events):
            async for event in events:
                if "stop" in event:
                    stop_reason, _, usage, *_ = event["stop"]
                yield event
    except Exception as error:
        if is_offline and not call.is_traced:
            raise caller.stop_the_run() from error
        raise
    if call.is_traced or stop_reason == "cancelled":
        return
    if is_offline:
        raise caller.stop_the_run()
    caller.add_to_the_costs(usage)
