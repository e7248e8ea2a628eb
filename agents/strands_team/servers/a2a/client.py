"""Calls an A2A service. Strands' A2AAgent cannot answer an interrupt, and calls a failed task a
success."""

import asyncio
import json
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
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

from ...outcomes import Event, Json, Message
from .executor import PROGRESS, Result

_State = types.TaskState
_AT_WORK = _State.submitted, _State.working


class ServiceFailed(RuntimeError):
    """A service gave no result. The message names it, and says why."""

    @property
    def is_unauthorised(self) -> bool:
        return getattr(self.__cause__, "status_code", None) == httpx.codes.UNAUTHORIZED


@dataclass(frozen=True)
class Paused:
    """A remote task that waits for a person."""

    interrupts: list[Interrupt]
    saved: Json
    """The ids with which to go on."""


@dataclass(frozen=True)
class Remote:
    """A service. With an `app`, the same requests go to that, in this process."""

    url: str
    token: str | None = None
    seconds: float = 900
    label: str = ""
    """What errors call it."""
    app: Any = None

    async def name(self) -> str:
        """From its agent card."""
        async with self._calling() as transport:
            return (await transport.get_card()).name

    async def ask(
        self, said: Message, saved: Json | None = None, tell: Callable[[Event], None] | None = None
    ) -> Result | Paused:
        """`saved` is that of the `Paused` which `said` answers. `tell` is given the progress of a
        new task, if the service streams it."""
        message = types.Message(
            message_id=uuid4().hex, role=types.Role.user, parts=_parts(said), **(saved or {})
        )
        async with self._calling() as transport:
            try:
                if tell and not saved and await _streams(transport):
                    reply = await _streamed(transport, message, tell)
                else:
                    reply = await transport.send_message(types.MessageSendParams(message=message))
            except A2AClientJSONRPCError as error:
                if error.error.code != types.TaskNotFoundError().code:
                    raise
                message.task_id = None  # It has been restarted, and may still know the context.
                reply = await transport.send_message(types.MessageSendParams(message=message))
            while isinstance(reply, types.Task) and reply.status.state in _AT_WORK:
                await asyncio.sleep(0.5)
                reply = await transport.get_task(types.TaskQueryParams(id=reply.id))
        return self._outcome(reply) if isinstance(reply, types.Task) else self._result(reply.parts)

    def _outcome(self, task: types.Task) -> Result | Paused:
        status = task.status.message.parts if task.status.message else []
        if task.status.state == _State.input_required:
            return Paused(
                _questions(task, status), {"task_id": task.id, "context_id": task.context_id}
            )
        if task.status.state != _State.completed:
            state, why = task.status.state.value, _text(status)
            raise ServiceFailed(f"{self._label} left the task {state}. {why}".strip())
        if artifacts := task.artifacts:
            parts = [part for artifact in artifacts for part in artifact.parts]
            return self._result(parts, artifacts[0].metadata)
        said = [m.parts for m in task.history or () if m.role == types.Role.agent]
        return self._result(status or next(reversed(said), []))

    def _result(self, parts: list[types.Part], metadata: Json | None = None) -> Result:
        if not (text := _text(parts)):
            raise ServiceFailed(f"{self._label} answered with no text and no data.")
        return Result(text, next(iter(get_data_parts(parts)), None), metadata or {})

    @property
    def _label(self) -> str:
        return self.label or f"The service at {self.url}"

    @asynccontextmanager
    async def _calling(self) -> AsyncIterator[JsonRpcTransport]:
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        propagate.inject(headers)
        try:
            http = httpx.AsyncClient(
                headers=headers,
                transport=httpx.ASGITransport(self.app) if self.app else None,
                verify=_certificates() if self.url.startswith("https:") else _NO_CERTIFICATES,
                trust_env=httpx.URL(self.url).host not in ("127.0.0.1", "::1", "localhost"),
                timeout=None,  # Its own is for each read, so a trickle would never trip it.
            )
            async with asyncio.timeout(self.seconds), http:
                yield JsonRpcTransport(http, url=self.url)
        except TimeoutError:
            raise ServiceFailed(f"{self._label} took more than {self.seconds:g} s.") from None
        except (
            A2AClientError,
            httpx.HTTPError,
            httpx.InvalidURL,
            ValueError,
            ImportError,
        ) as error:
            if getattr(error, "status_code", None) == httpx.codes.UNAUTHORIZED:
                raise ServiceFailed(f"{self._label} refused the token.") from error
            if isinstance(error.__cause__, httpx.TransportError):
                raise ServiceFailed(f"{self._label} does not answer. Is it running?") from error
            raise ServiceFailed(f"{self._label} failed: {error}") from error


_certificates = cache(httpx.create_ssl_context)  # To load them takes longer than a request.
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_QUESTION = "question"


async def _streams(transport: JsonRpcTransport) -> bool:
    try:
        return bool((await transport.get_card()).capabilities.streaming)
    except A2AClientError:  # It may keep its card elsewhere.
        return False


async def _streamed(
    transport: JsonRpcTransport, message: types.Message, tell: Callable[[Event], None]
) -> types.Task | types.Message:
    tasks = ClientTaskManager()
    async for event in transport.send_message_streaming(types.MessageSendParams(message=message)):
        if isinstance(event, types.Message):
            return event
        await tasks.process(event)
        match (event.metadata or {}).get(PROGRESS):
            case {"kind": "start" | "end" | "tool" as kind, "agent": str(agent), "tool": str(tool)}:
                tell(Event(kind, agent, tool))
    return tasks.get_task_or_raise()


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
    """A Strands agent asks with interrupts, and any other in words."""
    for data in get_data_parts(status):
        if asked := data.get("interrupts"):
            return [Interrupt(one["interruptId"], one["name"], one.get("reason")) for one in asked]
    name = task.status.message.message_id if task.status.message else uuid4().hex
    return [Interrupt(f"{_QUESTION} {name}", _QUESTION, _text(status) or "It needs more input.")]


def _text(parts: list[types.Part]) -> str:
    """Text parts may be the chunks of one stream. Data that the text has is not repeated."""
    text = "".join(get_text_parts(parts)).strip()
    data = (json.dumps(part, ensure_ascii=False) for part in get_data_parts(parts))
    bare = "".join(text.split())
    return "\n".join([text, *(d for d in data if "".join(d.split()) not in bare)]).strip()
