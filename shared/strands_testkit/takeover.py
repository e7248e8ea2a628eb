"""The patches behind the pytest fixture. Nothing else in the project patches the SDK.

No agent is changed, so one that outlives a test is as it was. The patches are on the SDK's
classes, which is how they reach threads and agents that were built earlier.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any
from unittest.mock import Mock, patch

from strands import Agent
from strands.hooks import AfterToolCallEvent, HookRegistry
from strands.models import BedrockModel, _model_proxy
from strands.models.model import Model
from strands.retry import model_retry_strategy

from .errors import RealProviderBlocked
from .model import KitModel, asking
from .offline import Offline

NO_AGENT = "no-agent"
_PROVIDER_METHODS = frozenset({"stream", "structured_output", "count_tokens", "summarize"})

_caller: ContextVar[str] = ContextVar("caller", default=NO_AGENT)
_guards: list[object] = []
_build_bedrock = BedrockModel.__init__
_build_proxy = _model_proxy.ModelProxy.__init__
_invoke_hooks = HookRegistry.invoke_callbacks_async
_structured_output = Agent.structured_output_async


@contextmanager
def guard(stand_in: Callable[[], Model]) -> Iterator[None]:
    """Send every use of a provider to `stand_in()`, and let Bedrock look for no credentials."""

    def redirect(model: Model, name: str) -> Any:
        # On the base class, this also covers providers that are imported later.
        if name in _PROVIDER_METHODS and not isinstance(model, KitModel) and not asking.get():
            return getattr(stand_in(), name)
        return object.__getattribute__(model, name)

    with (
        patch.object(Model, "__getattribute__", redirect),
        patch.object(BedrockModel, "__init__", _bedrock_without_client),
    ):
        _guards.append(stand_in)
        try:
            yield
        finally:
            _guards.pop()


class Blocked(KitModel):
    """Stands in for providers in tests that have no fixture."""

    def __init__(self) -> None:
        super().__init__({})
        self.attempts: list[RealProviderBlocked] = []

    async def reply_to(self, request: Any, **options: Any) -> Any:
        self.attempts.append(
            RealProviderBlocked(
                "A real model was called while offline_guard is on. Use the `offline` fixture, "
                "or mark the test with @pytest.mark.real_model."
            )
        )
        raise self.attempts[-1]


@contextmanager
def takeover(offline: Offline) -> Iterator[None]:
    """Have `offline` answer for every agent, and see every tool call and node."""

    def choose_model(proxy: Any, model: Model, agent: Agent | None = None) -> None:
        name = offline._name_of(agent) if agent else _caller.get()
        _build_proxy(proxy, offline.model(name), agent)

    def observe(registry: HookRegistry, event: Any) -> Any:
        agent = offline._name_of(event.agent) if isinstance(event, AfterToolCallEvent) else None
        offline.trace._observe(event, agent)
        return _invoke_hooks(registry, event)

    async def name_the_caller(agent: Agent, *args: Any, **kwargs: Any) -> Any:
        token = _caller.set(offline._name_of(agent))
        try:
            return await _structured_output(agent, *args, **kwargs)
        finally:
            _caller.reset(token)

    async def no_wait(*_: object) -> None:
        pass

    with ExitStack() as stack:
        stack.enter_context(guard(lambda: offline.model(NO_AGENT)))
        for owner, name, replacement in (
            (_model_proxy.ModelProxy, "__init__", choose_model),
            (HookRegistry, "invoke_callbacks_async", observe),
            (Agent, "structured_output_async", name_the_caller),
            (model_retry_strategy, "_wait_for_retry_delay", no_wait),
        ):
            stack.enter_context(patch.object(owner, name, replacement))
        yield


def _bedrock_without_client(model: BedrockModel, **options: Any) -> None:
    session = Mock(region_name=options.get("region_name"))
    detached: dict[str, Any] = {**options, "boto_session": session, "region_name": None}
    _build_bedrock(model, **detached)
    model.client = _LateClient(model.client.meta, options)


class _LateClient:
    """Becomes the real client on first use, for a model that is built in one test and really
    used in a later one."""

    def __init__(self, meta: object, options: dict[str, Any]) -> None:
        self._meta, self._options = meta, options
        self._client: object = None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if _guards and name == "meta":
            return self._meta
        if self._client is None:
            real = BedrockModel.__new__(BedrockModel)
            _build_bedrock(real, **self._options)
            self._client = real.client
        return getattr(self._client, name)
