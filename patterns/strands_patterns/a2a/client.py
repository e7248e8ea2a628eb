"""Calls a service through Strands' A2AAgent, and treats anything short of a result as a failure."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

import httpx
from a2a.client import A2AClientError, ClientConfig
from a2a.types import DataPart, Task, TaskState
from a2a.utils import get_message_text
from opentelemetry import propagate
from strands.agent.a2a_agent import A2AAgent

from strands_scenarios import RunFailed
from strands_scenarios.events.download import BAD_PROXY, ssl_context
from strands_scenarios.usage import OnUsage, Usage

from .server import serving
from .service import Service


@dataclass(frozen=True)
class Remote:
    """A service that is running already."""

    url: str
    token: str | None = None
    seconds: float = 150
    on_usage: OnUsage | None = None


class Specialist:
    def __init__(self, label: str, remote: Remote, http: httpx.AsyncClient) -> None:
        self._label, self._remote = label, remote
        self._agent = A2AAgent(remote.url, client_config=ClientConfig(httpx_client=http))

    async def find(self, name: str) -> None:
        async with self._reporting():
            card = await self._agent.get_agent_card()
        if card.name != name:
            raise RunFailed(f"{self._label} is something else: its card says {card.name!r}.")
        card.url = (
            self._remote.url
        )  # The token goes where we were told to go, not where a card says.

    async def ask(self, text: str) -> dict[str, Any]:
        """The data of the task's result."""
        task = None
        async with self._reporting():
            async for event in self._agent.stream_async(text):
                if isinstance(update := event.get("event"), tuple):
                    task = update[0]
        if not isinstance(task, Task):
            raise RunFailed(f"{self._label} did not answer with a task.")
        # A2AAgent returns a failed task as if it had succeeded.
        if task.status.state != TaskState.completed:
            reason = get_message_text(task.status.message) if task.status.message else ""
            raise RunFailed(f"{self._label} left the task {task.status.state.value}. {reason}")
        for artifact in task.artifacts or ():
            for part in artifact.parts:
                if isinstance(part.root, DataPart):
                    if self._remote.on_usage:
                        self._remote.on_usage(Usage(**(artifact.metadata or {}).get("usage", {})))
                    return part.root.data
        raise RunFailed(f"{self._label} completed the task with no data.")

    @asynccontextmanager
    async def _reporting(self) -> AsyncIterator[None]:
        try:
            # A2AAgent's own timeout is for each read, so a trickle would never trip it.
            async with asyncio.timeout(self._remote.seconds):
                yield
        except TimeoutError:
            raise RunFailed(f"{self._label} took more than {self._remote.seconds:g} s.") from None
        except (A2AClientError, httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            if isinstance(error.__cause__, httpx.TransportError):
                raise RunFailed(f"{self._label} does not answer. Is it running?") from error
            raise RunFailed(f"{self._label} failed: {error}") from error


@asynccontextmanager
async def calling(
    service: Service, remote: Remote | None, seconds: float = 120
) -> AsyncIterator[Specialist]:
    """Find the service at `remote`. With none, serve it on loopback until the block ends,
    with `seconds` for each task."""
    label = f"The {service.name} service" + (f" at {remote.url}" if remote else "")

    async def prepare(request: httpx.Request) -> None:
        propagate.inject(request.headers)

    async def check_token(response: httpx.Response) -> None:
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise RunFailed(f"{label} refused the token. Set STRANDS_PATTERNS_TOKEN.")

    async with AsyncExitStack() as stack:
        use_proxies = remote is not None
        if not remote:
            url, token = await stack.enter_async_context(serving(service, seconds))
            remote = Remote(url, token, seconds + 30)
        try:
            http = httpx.AsyncClient(
                headers={"Authorization": f"Bearer {remote.token}"} if remote.token else {},
                event_hooks={"request": [prepare], "response": [check_token]},
                verify=ssl_context(),
                trust_env=use_proxies,
                timeout=None,
            )
        except (ImportError, ValueError) as error:
            raise RunFailed(f"{label} cannot be called: {BAD_PROXY}") from error
        specialist = Specialist(label, remote, await stack.enter_async_context(http))
        await specialist.find(service.name)
        yield specialist
