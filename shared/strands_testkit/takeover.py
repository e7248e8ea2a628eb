"""The patches behind the pytest fixture. Nothing else in the project patches the SDK.

They are on the SDK's classes, which is how they reach threads and agents that were built earlier.
They go in once and stay, and do nothing while no test or guard is at work. No agent is changed.
"""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, wraps
from typing import Any
from unittest.mock import Mock

from strands import Agent
from strands.hooks import HookRegistry
from strands.models import BedrockModel
from strands.models.model import Model

from . import hooks, network, sdk
from .errors import RealProviderBlocked
from .model import KitModel, asking
from .offline import Offline
from .providers import provider_class

_CALLS = "stream", "structured_output"
_CALLS_OF_PROVIDERS = "count_tokens", "summarize"  # The base class makes these without a provider.
_OURS = "_strands_testkit"

_at_work: list["Offline | Blocked | None"] = []
"""The last one answers. None lets real models through."""


class Blocked(KitModel):
    """Stands in for providers where there is no fixture."""

    def __init__(self, why: str = "while offline_guard is on") -> None:
        super().__init__({})
        self.why = why
        self.attempts: list[RealProviderBlocked] = []

    async def reply_to(self, request: Any, **options: Any) -> Any:
        advice = "Use the `offline` fixture, or mark the test with @pytest.mark.real_model."
        self.attempts.append(RealProviderBlocked(f"A real model was called {self.why}. {advice}"))
        raise self.attempts[-1]


@contextmanager
def guard(answering: Offline | Blocked | None) -> Iterator[None]:
    _patch_the_sdk()
    _patch_models(Model)
    _at_work.append(answering)
    try:
        yield
    finally:
        del _at_work[len(_at_work) - 1 - _at_work[::-1].index(answering)]


@contextmanager
def takeover(offline: Offline) -> Iterator[None]:
    """Have `offline` answer for every agent, and see every tool call and node."""
    offline._watcher = watcher = hooks.Watcher(offline)
    with ExitStack() as stack:
        stack.enter_context(guard(offline))
        stack.callback(watcher.restore)
        if offline.strict:
            stack.enter_context(network.loopback_only(offline._report))
        yield


def _fixture() -> Offline | None:
    return _at_work[-1] if _at_work and isinstance(_at_work[-1], Offline) else None


def _stand_in(model: Any, method: Any, options: dict[str, Any]) -> Model | None:
    """The model that answers in place of `model`, if any does."""
    if asking.get():
        return None
    if not _at_work:
        is_stray = getattr(threading.current_thread(), _OURS, False) and provider_class(model)
        return Blocked("by a thread that outlived its test") if is_stray else None
    answering = _at_work[-1]
    # Only an agent's own loop passes its state. A summariser or a router inside it does not.
    agent = hooks.caller.get() if options.get("invocation_state", {}) is not None else None
    if isinstance(model, KitModel):
        if not isinstance(answering, Offline) or not agent:
            return None
    elif _passes_on(model, method):
        return None
    if isinstance(answering, Offline):
        return answering._model_for(agent, hooks.running_tool.get(), model)
    return answering


def _passes_on(model: Any, method: Any) -> bool:
    """Whether this is the application's code around a provider, which a test should run."""
    if method.__module__.startswith("strands."):
        return False
    names = getattr(getattr(method, "__code__", None), "co_names", ())
    wraps_one = any(isinstance(part, Model) for part in getattr(model, "__dict__", {}).values())
    return method.__name__ in names and bool(provider_class(model) or wraps_one)


def _patch_models(kind: Any) -> None:
    if kind is not Model:
        own = [name for name in _CALLS_OF_PROVIDERS if name in vars(kind)]
        for name in (*_CALLS, *(own if not issubclass(kind, KitModel) else ())):
            method = getattr(kind, name, None)
            if callable(method) and not hasattr(method, _OURS):
                setattr(kind, name, _redirected(name, method))
    for subclass in kind.__subclasses__():
        _patch_models(subclass)


def _redirected(name: str, method: Any) -> Any:
    @wraps(method)
    def redirect(model: Any, *args: Any, **options: Any) -> Any:
        if not (stand_in := _stand_in(model, method, options)):
            return method(model, *args, **options)
        answer = getattr(type(stand_in), name)
        return getattr(answer, "__wrapped__", answer)(stand_in, *args, **options)

    setattr(redirect, _OURS, True)
    return redirect


def _around(owner: Any, name: str) -> Callable[[Any], None]:
    """Replace a method with a function that is given the original first."""

    def replace(function: Any) -> None:
        original = getattr(owner, name)
        setattr(owner, name, wraps(original)(lambda *a, **k: function(original, *a, **k)))

    return replace


@cache
def _patch_the_sdk() -> None:
    # For providers that are imported later.
    Model.__init_subclass__ = classmethod(lambda kind, **_: _patch_models(kind))  # type: ignore[method-assign,assignment]
    _around(HookRegistry, "invoke_callbacks_async")(_watch)
    _around(Agent, "structured_output_async")(_name_the_caller)
    _around(BedrockModel, "__init__")(_bedrock_without_client)
    _around(threading.Thread, "start")(_mark_the_thread)
    if decisions := sdk.module("decisions.decision_model"):
        _around(decisions.DecisionModel, "ask")(_block_a_decision)
    retrying: Any = sdk.retry_module()
    if hasattr(retrying, "_wait_for_retry_delay"):
        _around(retrying, "_wait_for_retry_delay")(_skip_the_wait)
    else:
        retrying.asyncio = _AsyncioWithNoWait()


def _watch(invoke: Any, registry: HookRegistry, event: Any) -> Any:
    if not (offline := _fixture()) or not (watcher := offline._watcher):
        return invoke(registry, event)
    watcher.before(event)
    if type(event) not in hooks.WATCHED_AFTER:
        return invoke(registry, event)

    async def invoke_and_watch() -> Any:
        result = await invoke(registry, event)
        watcher.after(event)
        return result

    return invoke_and_watch()


async def _name_the_caller(method: Any, agent: Agent, *args: Any, **kwargs: Any) -> Any:
    token = hooks.caller.set(agent)
    try:
        return await method(agent, *args, **kwargs)
    finally:
        hooks.caller.reset(token)


def _mark_the_thread(start: Any, thread: threading.Thread) -> None:
    if _fixture() or getattr(threading.current_thread(), _OURS, False):
        setattr(thread, _OURS, True)
    start(thread)


def _block_a_decision(ask: Any, model: Any, *args: Any, **kwargs: Any) -> Any:
    """One that asks a `Model` is answered there, and the application's own fakes are let be."""
    homes = {
        kind.__module__ for kind in type(model).__mro__ if kind.__module__.startswith("strands.")
    }
    if (
        _at_work
        and _at_work[-1]
        and homes - {f"strands.decisions.{n}" for n in ("decision_model", "llm_decision_model")}
    ):
        error = RealProviderBlocked(
            f"{type(model).__name__} would call its provider. In a test, give the application an "
            'LLMDecisionModel, and script "no-agent".'
        )
        answering = _at_work[-1]
        (answering._report if isinstance(answering, Offline) else answering.attempts.append)(error)
        raise error
    return ask(model, *args, **kwargs)


def _skip_the_wait(wait: Any, seconds: float, *args: Any) -> Any:
    offline = _fixture()
    return wait(0 if offline and not offline._save else seconds, *args)


class _AsyncioWithNoWait:
    def __getattr__(self, name: str) -> Any:
        return getattr(asyncio, name)

    def sleep(self, seconds: float) -> Any:
        return _skip_the_wait(asyncio.sleep, seconds)


def _bedrock_without_client(build: Any, model: BedrockModel, **options: Any) -> None:
    """Looks for no credentials. A session together with a region is still refused."""
    if not (_at_work and _at_work[-1]):
        build(model, **options)
        return
    session, region = options.get("boto_session"), options.get("region_name")
    detached = Mock(region_name=region or getattr(session, "region_name", None))
    build(
        model, **{**options, "boto_session": detached, "region_name": region if session else None}
    )
    model.client = _LateClient(model.client.meta, lambda real: build(real, **options))


class _LateClient:
    """Becomes the real client on first use, for a model that is built in one test and really
    used in a later one."""

    def __init__(self, meta: object, build: Callable[[BedrockModel], None]) -> None:
        self._meta, self._build = meta, build
        self._client: object = None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "meta" and _at_work and _at_work[-1] and not asking.get():
            return self._meta
        if self._client is None:
            self._build(real := BedrockModel.__new__(BedrockModel))
            self._client = real.client
        return getattr(self._client, name)
