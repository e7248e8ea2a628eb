"""Strands' A2AServer, with the additions that it needs before another team can call it."""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

import uvicorn
from a2a.types import AgentCard, AgentSkill, HTTPAuthSecurityScheme, SecurityScheme
from sse_starlette.sse import AppStatus
from starlette.applications import Starlette
from starlette.middleware import Middleware
from strands.multiagent.a2a import A2AServer

from .auth import AuthMiddleware
from .body import BodyMiddleware
from .connections import impatient
from .handler import Handler
from .service import Bounds, Service
from .store import SqliteTasks


class Server(A2AServer):
    """Serves `service` at `url`. With `tokens`, every call needs one of them."""

    def __init__(
        self,
        service: Service,
        url: str,
        *,
        tokens: Collection[str] = (),
        bounds: Bounds | None = None,
        store: SqliteTasks | None = None,
    ) -> None:
        name, description = service.name, service.description
        # Left alone, the card would offer the agent's internal tools as skills.
        skill = AgentSkill(
            id=name, name=name, description=description, tags=[name], examples=[service.example]
        )
        super().__init__(
            agent_factory=lambda _: service.agent_for(service.example),
            http_url=url,
            serve_at_root=True,
            skills=[skill],
            version="1.0.0",
        )
        self.name, self.description = name, description
        self.tokens, self.bounds = tokens, bounds or Bounds()
        self.request_handler = self.handler = Handler(service, self.bounds, store or SqliteTasks())

    @property
    def public_agent_card(self) -> AgentCard:
        card = super().public_agent_card
        card.default_input_modes = ["text/plain"]
        card.default_output_modes = ["application/json", "text/plain"]
        if self.tokens:
            bearer = SecurityScheme(HTTPAuthSecurityScheme(scheme="bearer"))
            card.security_schemes, card.security = {"bearer": bearer}, [{"bearer": []}]
        return card

    def app(self) -> Starlette:
        @asynccontextmanager
        async def lifespan(_: Starlette) -> AsyncIterator[None]:
            yield
            await self.handler.drain()

        middleware = [
            Middleware(AuthMiddleware, tokens=self.tokens, is_well=self.handler.store.is_well),
            Middleware(BodyMiddleware, bounds=self.bounds),
        ]
        options = {"middleware": middleware, "lifespan": lifespan}
        return self.to_starlette_app(app_kwargs=options)

    def run(self, listener: socket.socket) -> None:
        """Serve until SIGTERM or Ctrl-C, then finish the work in progress."""
        AppStatus.disable_automatic_graceful_drain()  # type: ignore[no-untyped-call]
        grace = int(self.bounds.task_seconds) + 5
        config = uvicorn.Config(
            self.app(),
            log_config=None,
            timeout_graceful_shutdown=grace,
            http=impatient(self.bounds),
        )
        uvicorn.Server(config).run([listener])


def listen(host: str, port: int) -> socket.socket:
    family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    bound = socket.create_server(address[:2], family=family, backlog=1024)
    # Without its protocol, asyncio leaves Nagle's algorithm on, which adds 40 ms to each reply.
    return socket.socket(family, kind, protocol, bound.detach())


@asynccontextmanager
async def serving(service: Service, seconds: float = 120) -> AsyncIterator[tuple[str, str]]:
    """Serve on a free loopback port for the length of a run. Gives the URL and its one token."""
    token, store = secrets.token_urlsafe(), SqliteTasks()
    with listen("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = Server(
            service, url, tokens=[token], bounds=Bounds(task_seconds=seconds), store=store
        )
        config = uvicorn.Config(
            server.app(), log_config=None, lifespan="off", ws="none", timeout_keep_alive=3600
        )
        config.load()
        http = uvicorn.Server(config)
        http.lifespan = config.lifespan_class(config)
        await http.startup([listener])  # Not serve(), which would take over Ctrl-C.
        try:
            yield url, token
        finally:
            http.servers[0].close()
            for work in filter(None, server.handler.at_work.values()):
                work.cancel()
            for connection in list(http.server_state.connections):
                connection.shutdown()
            if unfinished := http.server_state.tasks | server.handler._background_tasks:
                await asyncio.wait(unfinished, timeout=2)
            store.close()
