"""Finds the model calls in a user's code that do not go through `model_for`.

The trace lacks such a call, so a wiring that makes one would look cheaper than it is. An offline
run is stopped, and any other run adds the call to its costs.

Strands' providers are watched directly. A class of the user's own may be a provider, or a wrapper
around `model_for`, so it is judged by whether its calls reach one of our models.
"""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any

from strands.models.model import Model

from strands_scenarios import RunFailed
from strands_scenarios.usage import Usage
from strands_testkit.fixture.providers import is_a_provider_class, provider_class
from strands_testkit.model import causality
from strands_testkit.model.models import Wrapper, asking
from strands_testkit.model.reply import input_and_output_in

from .. import sdk
from . import threads
from .attempt import Attempt


@dataclass
class _Watch:
    """What is known about the models of one run."""

    run: Attempt
    wrappers: set[type] = field(default_factory=set)
    """The classes that have passed a call on. They may answer others themselves, as caches do."""
    failed: list["_Call"] = field(default_factory=list)
    """The calls that raised before they reached any model that we can measure."""


@dataclass
class _Call:
    watch: _Watch
    agent: str | None
    kind: type
    is_measured: bool = False

    def __str__(self) -> str:
        who = f"The agent {self.agent!r}" if self.agent else "Your code"
        return f"{who} uses {self.kind.__name__}, which did not come from model_for"

    def stop_the_run(self) -> RunFailed:
        """Mark the run as "cannot simulate", even if the wiring catches the returned error."""
        run = self.watch.run
        run.unplayable = run.unplayable or (
            f"{self}, so an offline run cannot measure it. Give it model_for(NAME) as its model."
        )
        return RunFailed(run.unplayable)

    def add_to_the_costs(self, usage: Mapping[str, int]) -> None:
        if not causality.current():  # An older thread could be working for any of the runs.
            for watch in list(_watches.values()):
                watch.run.caveats.append(
                    f"{self}, in a thread that started before the run. "
                    "Its calls are not in the costs."
                )
            return
        read, written = input_and_output_in(usage)
        counts = Usage(
            model_calls=1, input_tokens=read, output_tokens=written, peak_context_tokens=read
        )
        self.watch.run.count(self.agent or self.kind.__name__, counts)
        cost = (
            "Its tokens are priced like the main model's"
            if read
            else "It reported no tokens for a call, so the cost is too low"
        )
        self.watch.run.caveats.append(
            f"{self}. {cost}. Its calls are not recorded, limited or checked against KEEP_FROM."
        )


_WATCHED = "_is_watched_by_the_lab"
_watches: dict[int, _Watch] = {}
_call: ContextVar[_Call | None] = ContextVar("call", default=None)
threads.carry(_call)


@contextmanager
def measuring(run: Attempt) -> Iterator[None]:
    """Check each model call that the user's code makes in this block, in any thread."""
    _watch_the_sdk()
    _watch_providers(Model)
    watch = _watches[id(run)] = _Watch(run)
    try:
        with threads.following(run):
            yield
    finally:
        del _watches[id(run)]
        for call in watch.failed:
            if run.settings.is_offline and call.kind not in watch.wrappers:
                call.stop_the_run()


def note_a_measured_call() -> None:
    """Note that the SDK's current call has reached a model whose cost we count."""
    if call := _call.get():
        call.is_measured = True
        call.watch.wrappers.add(call.kind)


def _current_watch() -> _Watch | None:
    if run := threads.current_run():
        return _watches.get(id(run))
    # A thread that was started before the run, such as a worker on a queue, has no branch.
    return None if causality.current() else next(iter(list(_watches.values())), None)


@cache
def _watch_the_sdk() -> None:
    def checking(original: Any) -> Any:
        @wraps(original)
        def method(proxy: Any, *args: Any, **options: Any) -> Any:
            if not (watch := _current_watch()):
                return original(proxy, *args, **options)
            model, agent = sdk.model_and_agent_of(proxy)
            call = _Call(watch, agent.name if agent else None, type(model))
            if not isinstance(model, Wrapper):
                _watch_providers(Model)  # The wiring may only just have imported one.
                if watch.run.settings.is_offline and (
                    watch.run.unplayable or provider_class(model)
                ):
                    raise call.stop_the_run()
            return _checked(original(proxy, *args, **options), call)

        return method

    sdk.wrap_model_calls(checking)


async def _checked(events: Any, call: _Call) -> AsyncIterator[Any]:
    _call.set(call)
    usage: Mapping[str, int] = {}
    stop_reason = None
    try:
        async with aclosing(events):
            async for event in events:
                if "stop" in event:
                    stop_reason, _, usage, *_ = event["stop"]
                yield event
    except Exception:
        if not call.is_measured:
            call.watch.failed.append(call)
        raise
    finally:
        _call.set(None)
    is_a_wrapper = call.kind in call.watch.wrappers and not is_a_provider_class(call.kind)
    if call.is_measured or is_a_wrapper or stop_reason == "cancelled":
        return
    if call.watch.run.settings.is_offline:
        raise call.stop_the_run()
    call.add_to_the_costs(usage)


def _watch_providers(base: Any) -> None:
    for kind in base.__subclasses__():
        stream = vars(kind).get("stream")
        if stream and is_a_provider_class(kind) and not hasattr(stream, _WATCHED):
            kind.stream = _watched(stream)
        _watch_providers(kind)


def _watched(original: Any) -> Any:
    @wraps(original)
    def stream(model: Model, *args: Any, **options: Any) -> Any:
        if asking.get() or not (watch := _current_watch()):  # `asking` is a call by `model_for`.
            return original(model, *args, **options)
        outer = _call.get()
        call = _Call(watch, outer.agent if outer else None, type(model))
        if watch.run.settings.is_offline:
            raise call.stop_the_run()  # Before it spends any money.
        note_a_measured_call()
        return _costed(original(model, *args, **options), call)

    setattr(stream, _WATCHED, True)
    return stream


async def _costed(events: Any, call: _Call) -> AsyncIterator[Any]:
    usage: Mapping[str, int] = {}
    async with aclosing(events):
        async for event in events:
            usage = event.get("metadata", {}).get("usage", usage)
            yield event
    call.add_to_the_costs(usage)
