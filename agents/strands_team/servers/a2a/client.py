"""A client for A2A services.

Strands' own A2AAgent cannot answer an interrupt, and treats a failed task as a success.
"""

import asyncio
import json
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from uuid import uuid4

import httpx
from a2a import types
from a2a.client.client_task_manager import ClientTaskManager
from a2a.client.errors import A2AClientError, A2AClientJSONRPCError
from a2a.client.transports import JsonRpcTransport
from a2a.utils import get_data_parts, get_text_parts
from opentelemetry import propagate
from strands.interrupt import Interrupt

from ...outcomes import LISTS, Event, Json, Message
from .body import INVALID_PARAMS, INVALID_REQUEST, VERSION_NOT_SUPPORTED
from .cards import VERSION, Endpoint, Unsupported, endpoint_of
from .handler import NOT_TAKEN
from .tasks import Result
from .work import PROGRESS

_State = types.TaskState
_AT_WORK = _State.submitted, _State.working


class ServiceFailed(RuntimeError):
    """A service gave no result. The message names it, and says why."""

    def __init__(self, message: str, tools: Json | None = None) -> None:
        super().__init__(message)
        self.tools = tools or {}
        """The service's `made`, `not_made` and `unknown` lists, if it reported them."""
        self.was_not_taken = False
        """True if the message was a new one, and it never arrived or the service rejected it."""

    @property
    def is_unauthorised(self) -> bool:
        return getattr(self.__cause__, "status_code", None) == httpx.codes.UNAUTHORIZED


@dataclass(frozen=True)
class Paused:
    """A remote task that is waiting for a person's answer."""

    interrupts: list[Interrupt]
    saved: Json
    """The task and context ids, which `Remote.ask` needs in order to continue the task."""


@dataclass(frozen=True)
class Remote:
    """An A2A service at `url`, which is called with `token` as a bearer token."""

    url: str
    token: str | None = None
    seconds: float = 900
    """How long to wait for a call to finish."""
    label: str = ""
    """The service's name in error messages."""
    app: Any = None
    """An ASGI app in this process. If given, requests go to it instead of over the network."""
    _known: list[Endpoint] = field(default_factory=list, init=False, repr=False, compare=False)
    """The endpoint from the service's card, which is cached until a call fails."""

    async def name(self) -> str:
        """Return the name in the service's agent card."""
        async with self._calling() as (_, endpoint):
            if endpoint.name is None:
                raise ValueError("it has no agent card.")
            return endpoint.name

    async def ask(
        self,
        said: Message,
        saved: Json | None = None,
        tell: Callable[[Event], None] | None = None,
        message_id: str | None = None,
    ) -> Result | Paused:
        """Send a message, and wait for the task to end or to need an answer.

        Args:
            said: The message's text, or the answers to the interrupts of a `Paused`.
            saved: When answering, the `saved` attribute of that `Paused`.
            tell: A function that receives a new task's progress events, if the service streams.
            message_id: Give the same id on a retry, so that the service doesn't do the work twice.
        """
        name, parts = message_id or uuid4().hex, _parts(said)
        message = types.Message(message_id=name, role=types.Role.user, parts=parts, **(saved or {}))
        is_sent, reply = False, None
        try:
            async with self._calling() as (transport, endpoint):
                is_sent = True
                if saved:
                    reply = await _answered(transport, message)
                elif tell and endpoint.streams:
                    reply = await _streamed(transport, message, tell)
                else:
                    reply = await transport.send_message(types.MessageSendParams(message=message))
                while isinstance(reply, types.Task) and reply.status.state in _AT_WORK:
                    await asyncio.sleep(0.5)
                    reply = await transport.get_task(types.TaskQueryParams(id=reply.id))
            if isinstance(reply, types.Message):
                return self._result(reply.parts)
            answers: Any = () if isinstance(said, str) else said
            return self._outcome(reply, {a["interruptResponse"]["interruptId"] for a in answers})
        except ServiceFailed as error:
            error.was_not_taken = not saved and (not is_sent or _is_turned_away(error, reply))
            raise

    async def cancel(self, saved: Json) -> Json:
        """Cancel the task of a `Paused`. Return its `made`, `not_made` and `unknown`, if any."""
        async with self._calling() as (transport, _):
            task = await transport.cancel_task(types.TaskIdParams(id=saved["task_id"]))
        if task.status.state != _State.canceled:
            raise ServiceFailed(f"{self._label} left the task {task.status.state.value}.")
        return _tools_in(task)

    def _outcome(self, task: types.Task, answered: set[str]) -> Result | Paused:
        status = task.status.message.parts if task.status.message else []
        tools = _tools_in(task)
        if task.status.state == _State.input_required:
            questions = _questions(task, status)
            if any(question.id in answered for question in questions):
                why = "".join(get_text_parts(status))
                where = f"It still waits in context {task.context_id}."
                raise ServiceFailed(f"{self._label} did not take the answer. {why} {where}")
            return Paused(questions, {"task_id": task.id, "context_id": task.context_id})
        if task.status.state != _State.completed:
            state, why = task.status.state.value, _text(status)
            raise ServiceFailed(f"{self._label} left the task {state}. {why}".strip(), tools)
        if artifacts := task.artifacts:
            parts = [part for artifact in artifacts for part in artifact.parts]
            return self._result(parts, (artifacts[0].metadata or {}) | tools)
        said = [m.parts for m in task.history or () if m.role == types.Role.agent]
        return self._result(status or next(reversed(said), []), tools)

    def _result(self, parts: list[types.Part], metadata: Json | None = None) -> Result:
        if not (text := _text(parts)):
            raise ServiceFailed(f"{self._label} answered with no text and no data.")
        return Result(text, next(iter(get_data_parts(parts)), None), metadata or {})

    @property
    def _label(self) -> str:
        return self.label or f"The service at {self.url}"

    @asynccontextmanager
    async def _calling(self) -> AsyncIterator[tuple[JsonRpcTransport, Endpoint]]:
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        propagate.inject(headers)
        endpoint = next(iter(self._known), None)
        try:
            async with asyncio.timeout(self.seconds):
                if not endpoint:
                    async with self._client(self.url, headers) as http:
                        endpoint = await endpoint_of(http, self.url)
                    self._known[:] = [endpoint]
                async with self._client(endpoint.url, headers) as http:
                    yield JsonRpcTransport(http, url=endpoint.url), endpoint
        except TimeoutError:
            raise ServiceFailed(f"{self._label} took more than {self.seconds:g} s.") from None
        except _FAILURES as error:
            self._known.clear()
            raise ServiceFailed(f"{self._label} {_why(error, endpoint)}") from error

    def _client(self, url: str, headers: dict[str, str]) -> httpx.AsyncClient:
        return httpx.AsyncClient(
            headers=headers,
            transport=httpx.ASGITransport(self.app) if self.app else None,
            verify=_certificates() if url.startswith("https:") else _NO_CERTIFICATES,
            trust_env=httpx.URL(url).host not in ("127.0.0.1", "::1", "localhost"),
            timeout=None,  # httpx times each read, so a slow trickle would never time out.
        )


_FAILURES = A2AClientError, httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError, Unsupported
_certificates = cache(httpx.create_ssl_context)  # Loading them takes longer than a request.
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_QUESTION = "question"
_HTTP_REFUSALS = 401, 403, 404, 405, 413, 429
_WRONG_VERSION = types.MethodNotFoundError().code, VERSION_NOT_SUPPORTED
_REFUSALS = (
    *_WRONG_VERSION,
    INVALID_REQUEST,
    INVALID_PARAMS,
    types.ContentTypeNotSupportedError().code,
)


def _why(error: Exception, endpoint: Endpoint | None) -> str:
    if isinstance(error, Unsupported):
        return str(error)
    if getattr(error, "status_code", None) == httpx.codes.UNAUTHORIZED:
        why = "refused the token."
    elif any(isinstance(one, httpx.TransportError) for one in (error, error.__cause__)):
        why = "does not answer. Is it running?"
    elif isinstance(error, A2AClientJSONRPCError) and error.error.code in _WRONG_VERSION:
        why = f"does not take A2A version {VERSION}, which this client speaks. It may need 1.0."
    else:
        why = f"failed: {error}"
    if endpoint and endpoint.not_followed:
        why += (
            f" Its card names {endpoint.not_followed}, which was not called as it is at another"
            " origin. If you trust it, give that URL."
        )
    return why


def _is_turned_away(error: ServiceFailed, reply: types.Task | types.Message | None) -> bool:
    if reply:
        is_rejected = isinstance(reply, types.Task) and reply.status.state == _State.rejected
        return is_rejected and not error.tools
    if isinstance(cause := error.__cause__, A2AClientJSONRPCError):
        return cause.error.code in _REFUSALS or cause.error.data == NOT_TAKEN
    is_unreachable = isinstance(cause and cause.__cause__, httpx.ConnectError)
    return is_unreachable or getattr(cause, "status_code", None) in _HTTP_REFUSALS


async def _answered(
    transport: JsonRpcTransport, message: types.Message
) -> types.Task | types.Message:
    try:
        return await transport.send_message(types.MessageSendParams(message=message))
    except A2AClientJSONRPCError as error:
        if error.error.code == types.TaskNotFoundError().code:
            message.task_id = None  # It has been restarted, and may still know the context.
            return await transport.send_message(types.MessageSendParams(message=message))
        task = await transport.get_task(types.TaskQueryParams(id=message.task_id or ""))
        if task.status.state != _State.completed:
            raise
        return task  # Someone has answered at the service itself.


async def _streamed(
    transport: JsonRpcTransport, message: types.Message, tell: Callable[[Event], None]
) -> types.Task | types.Message:
    tasks = ClientTaskManager()
    async for event in transport.send_message_streaming(types.MessageSendParams(message=message)):
        if isinstance(event, types.Message):
            return event
        await tasks.process(event)
        match (event.metadata or {}).get(PROGRESS):
            case {"kind": "start" | "end" | "tool" | "tool_end" as kind, **rest}:
                agent, tool, call, status = (
                    str(rest.get(name, "")) for name in ("agent", "tool", "call", "status")
                )
                tell(Event(kind, agent, tool, call=call, status=status))
    return tasks.get_task_or_raise()


def _tools_in(task: types.Task) -> Json:
    return {name: value for name, value in (task.metadata or {}).items() if name in LISTS}


def _parts(said: Any) -> list[Any]:
    if isinstance(said, str):
        return [types.TextPart(text=said)]
    return [
        types.TextPart(text=str(answer["interruptResponse"]["response"]))
        if answer["interruptResponse"]["interruptId"].startswith(_QUESTION)
        else types.DataPart(data=dict(answer))
        for answer in said
    ]


def _questions(task: types.Task, status: list[types.Part]) -> list[Interrupt]:
    """Return what a task asks for. A Strands agent sends interrupts, and other agents send text."""
    for data in get_data_parts(status):
        if asked := data.get("interrupts"):
            return [Interrupt(one["interruptId"], one["name"], one.get("reason")) for one in asked]
    name = task.status.message.message_id if task.status.message else uuid4().hex
    return [Interrupt(f"{_QUESTION} {name}", _QUESTION, _text(status) or "It needs more input.")]


def _text(parts: list[types.Part]) -> str:
    """Join the text parts, which may be chunks of a stream, and add any data that the text
    lacks."""
    text = "".join(get_text_parts(parts)).strip()
    data = (json.dumps(part, ensure_ascii=False) for part in get_data_parts(parts))
    bare = "".join(text.split())
    return "\n".join([text, *(d for d in data if "".join(d.split()) not in bare)]).strip()
