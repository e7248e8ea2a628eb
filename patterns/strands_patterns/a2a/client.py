"""Calls one of the bundled A2A services, and can start that service on this machine first."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from strands_scenarios import RunFailed
from strands_scenarios.usage import OnUsage, Usage
from strands_team.servers import a2a
from strands_team.servers.a2a.client import ServiceFailed
from strands_team.servers.a2a.server import serving

from .service import Service, bounds


@dataclass(frozen=True)
class Remote:
    """A service that is running already."""

    url: str
    token: str | None = None
    seconds: float = 150
    on_usage: OnUsage | None = None


class Specialist:
    """A client for one service. It raises `RunFailed`, naming the service, if a call fails."""

    def __init__(self, label: str, remote: Remote) -> None:
        self._label, self._on_usage = label, remote.on_usage
        self._service = a2a.Remote(remote.url, remote.token, remote.seconds, label)

    async def find(self, name: str) -> None:
        """Check that the service answers, and that its agent card has the expected name."""
        try:
            found = await self._service.name()
        except ServiceFailed as error:
            raise RunFailed(str(error)) from error
        if found != name:
            raise RunFailed(
                f"{self._label} is the wrong service: its card says {found!r}. Check the URL."
            )

    async def ask(self, text: str) -> dict[str, Any]:
        """Send a message to the service, and return the data in its result."""
        try:
            result = await self._service.ask(text)
        except ServiceFailed as error:
            fix = " Set STRANDS_PATTERNS_TOKEN." if error.is_unauthorised else ""
            raise RunFailed(f"{error}{fix}") from error
        if not isinstance(result, a2a.Result) or result.data is None:
            raise RunFailed(f"{self._label} answered with no data.")
        if self._on_usage:
            self._on_usage(Usage(**result.metadata.get("usage", {})))
        return result.data


@asynccontextmanager
async def calling(
    service: Service, remote: Remote | None, seconds: float = 120
) -> AsyncIterator[Specialist]:
    """Yield a client for the service at `remote`.

    If `remote` is None, serve `service` on 127.0.0.1 until the block ends, and allow it `seconds`
    for each task.
    """
    label = f"The {service.name} service" + (f" at {remote.url}" if remote else "")
    async with AsyncExitStack() as stack:
        if not remote:
            server = serving(service.send, service.name, service.description, bounds(seconds))
            url, token = await stack.enter_async_context(server)
            remote = Remote(url, token, seconds + 30)
        specialist = Specialist(label, remote)
        await specialist.find(service.name)
        yield specialist
