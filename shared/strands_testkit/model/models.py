"""The offline model: a Strands `Model` whose every reply is a function of the request."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from pydantic import BaseModel
from strands.models.model import Model
from strands.tools.structured_output.structured_output_utils import convert_pydantic_to_tool_spec
from strands.types.exceptions import ContextWindowOverflowException

from .. import sdk
from ..errors import OfflineError, PolicyRaised, RequestRejected, TooManyCalls
from ..sdk import wording
from .reply import Reply
from .request import Json, Request
from .step_replies import reply_for, streamed_before
from .steps import Step, ToolCall, parts_of
from .validation import objections

Policy = Callable[[Request], Step]
CONTEXT_WINDOW = 200_000

asking: ContextVar[bool] = ContextVar("asking", default=False)
"""True while the kit itself calls a provider, which the fixture's guard lets through."""


class KitModel(Model):
    """The part of Strands' `Model` interface that is the same for all the kit's models."""

    _stubs_tools = False
    _splits_text = False

    def __init__(self, config: Any) -> None:
        self.config: Json = dict(config) if isinstance(config, dict) else {}

    def get_config(self) -> Json:
        return self.config

    def update_config(self, **model_config: Any) -> None:
        self.config.update(model_config)

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        raise NotImplementedError

    async def stream(
        self,
        messages: Any,
        tool_specs: Any = None,
        system_prompt: str | None = None,
        *,
        tool_choice: Any = None,
        **options: Any,
    ) -> AsyncGenerator[Any, None]:
        request = Request(system_prompt or "", messages, tool_specs or (), tool_choice)
        try:
            reply = await self.reply_to(request, **options)
        except BaseException as error:
            for event in streamed_before(error):
                yield event
            raise
        if len(messages) > 1:
            # Let the event loop turn, as a provider does. The SDK frees a sub-agent only then.
            await asyncio.sleep(0)
            await asyncio.sleep(0)
        if not self._stubs_tools and any(step.stub for step in reply.steps.values()):
            raise OfflineError(
                "Only the `offline` fixture can stub a tool, so the real tool would run here. "
                "Use the fixture, or remove .returns() and .raises() from the step."
            )
        for event in reply.events(split=self._splits_text):
            yield event

    async def structured_output(
        self, output_model: type[BaseModel], prompt: Any, system_prompt: str | None = None, **_: Any
    ) -> AsyncGenerator[Json, None]:
        spec: Json = {**convert_pydantic_to_tool_spec(output_model)}
        spec["description"] = f"{wording.OUTPUT_TOOL}: {spec['description']}"
        choice = {"tool": {"name": spec["name"]}}
        reply = await self.reply_to(Request(system_prompt or "", prompt, [spec], choice))
        if not reply.tool_uses:
            raise ValueError(f"The model gave text where a {spec['name']} was asked for.")
        yield {"output": output_model(**reply.tool_uses[0]["input"])}


class Wrapper(KitModel):
    """A model that wraps another, and reports the inner model's configuration as its own."""

    def __init__(self, inner: Model) -> None:
        self.inner = inner
        config = inner.get_config()
        self.config = config if isinstance(config, dict) else {}
        # Without this the SDK would force a tool call, which some models refuse.
        sdk.set_native_output(self, sdk.has_native_output(inner))

    @property
    def model_info(self) -> Any:
        return self.inner.model_info

    def get_config(self) -> Any:
        return self.inner.get_config()

    def update_config(self, **model_config: Any) -> None:
        self.inner.update_config(**model_config)

    async def count_tokens(self, *args: Any, **kwargs: Any) -> int:
        return await self.inner.count_tokens(*args, **kwargs)


def ask(model: Model, request: Request, **options: Any) -> Awaitable[Reply]:
    """Send a request to any Strands model, and return its complete reply."""
    if isinstance(model, KitModel):
        return model.reply_to(request, **options)
    return _ask_a_provider(model, request, **options)


async def _ask_a_provider(model: Model, request: Request, **options: Any) -> Reply:
    given: Any = (request.messages, request.tool_specs or None, request.system_prompt or None)
    options["tool_choice"] = request.tool_choice
    token = asking.set(True)
    try:
        events = [event async for event in model.stream(*given, **options)]
    finally:
        asking.reset(token)
    return replace(Reply.from_events(events), streamed=events)


class OfflineModel(KitModel):
    """A Strands model that gets its replies from a Python function in place of an LLM.

    `policy` takes a `Request` and returns a step: a text, a `call(...)`, and so on.

    Like a real provider, the model reports token usage, rejects malformed requests, and raises an
    overflow error when a request is larger than `context_window` tokens.
    """

    def __init__(self, policy: Policy, *, context_window: int = CONTEXT_WINDOW) -> None:
        self.config = {"model_id": "offline", "context_window_limit": context_window}
        self._policy = policy

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        if objection := next(objections(request), None):
            raise RequestRejected(f"a real provider would reject this request: {objection}")
        size, window = request.tokens, self.config["context_window_limit"]
        if size > window:
            raise ContextWindowOverflowException(
                f"a request of {size:,} tokens overflows the context window of {window:,}"
            )
        try:
            step = self._policy(request)
            if not isinstance(step, (str, ToolCall)) and inspect.isawaitable(step):
                step = await step
            parts_of(step)
        except (OfflineError, TooManyCalls, KeyboardInterrupt, asyncio.CancelledError):
            raise
        except BaseException as error:  # pytest.fail() is not an Exception.
            hint = "To simulate an error from the provider, return outage(error) from the policy"
            raise PolicyRaised(f"its policy raised {error!r}. {hint}") from error
        return reply_for(step, request, size)
