"""An A2A server for any `send` function, with the authentication and limits that others need."""

import asyncio
import gc
import secrets
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

import uvicorn
from a2a import types
from a2a.server.apps import A2AStarletteApplication
from sse_starlette.sse import AppStatus
from starlette.applications import Starlette
from starlette.middleware import Middleware

from ...outcomes import Json
from ..callers import Caller, Tokens, anyone_on_loopback, checked
from ..serving import Served
from .auth import AuthMiddleware
from .body import BodyMiddleware
from .bounds import Bounds
from .connections import idle_timeout_protocol
from .handler import Handler
from .store import SqliteTasks

BEARER = {"bearer": {"type": "http", "scheme": "bearer"}}


class Server:
    """An A2A server. It treats each A2A context as a conversation, and passes messages to `send`.

    Args:
        send: A project's `stream`, or any `send(conversation, message, user=, message_id=)`. If it
            has no `Conversation` behind it, it must raise `BadMessage` for anything but text.
        name: The agent's name, for its agent card.
        description: What the agent does, for its agent card.
        url: The URL at which callers reach the server.
        caller: A function that identifies the user of a request. See `servers.callers`.
        security: How callers authenticate, in the form of the card's `securitySchemes`. A caller
            may use any one. The default is a bearer token, or nothing for `anyone_on_loopback`.
        examples: Example requests, for the agent card.
        bounds: The server's limits.
        store: Where tasks are stored. By default the newest are kept in memory.
    """

    def __init__(
        self,
        send: Served,
        name: str,
        description: str,
        url: str,
        *,
        caller: Caller | None = None,
        security: Mapping[str, Json] | None = None,
        examples: Sequence[str] = (),
        bounds: Bounds | None = None,
        store: SqliteTasks | None = None,
    ) -> None:
        self.caller, self.bounds = checked(caller), bounds or Bounds()
        self.handler = Handler(send, self.bounds, store or SqliteTasks())
        skill = types.AgentSkill(
            id=name, name=name, description=description, tags=[name], examples=list(examples)
        )
        self.card = types.AgentCard(
            name=name,
            description=description,
            url=url,
            version="1.0.0",
            capabilities=types.AgentCapabilities(streaming=True),
            default_input_modes=["text/plain", "application/json"],
            default_output_modes=["application/json", "text/plain"],
            skills=[skill],
        )
        if security is None:
            security = {} if caller is anyone_on_loopback else BEARER
        if security:
            scheme_of = types.SecurityScheme.model_validate
            self.card.security_schemes = {key: scheme_of(one) for key, one in security.items()}
            self.card.security = [{key: []} for key in security]

    def app(self) -> Starlette:
        """Return the ASGI app."""

        @asynccontextmanager
        async def lifespan(_: Starlette) -> AsyncIterator[None]:
            yield
            await self.handler.drain()

        middleware = [
            Middleware(
                AuthMiddleware, caller=self.caller, is_healthy=self.handler.store.is_healthy
            ),
            Middleware(BodyMiddleware, bounds=self.bounds),
        ]
        application = A2AStarletteApplication(self.card, self.handler)
        return application.build(middleware=middleware, lifespan=lifespan)

    def run(self, listener: socket.socket) -> None:
        """Serve until SIGTERM or Ctrl-C, then finish the work in progress."""
        AppStatus.disable_automatic_graceful_drain()  # type: ignore[no-untyped-call]
        grace = int(self.bounds.task_seconds) + 5
        config = uvicorn.Config(
            self.app(),
            log_config=None,
            timeout_graceful_shutdown=grace,
            http=idle_timeout_protocol(self.bounds),
        )
        gc.freeze()  # Or each full collection would go through all the imported modules again.
        uvicorn.Server(config).run([listener])


def listen(host: str, port: int) -> socket.socket:
    family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    bound = socket.create_server(address[:2], family=family, backlog=1024)
    # Without its protocol, asyncio leaves Nagle's algorithm on, which adds 40 ms to each reply.
    return socket.socket(family, kind, protocol, bound.detach())


def app_around(
    send: Served,
    name: str,
    description: str,
    url: str,
    *,
    caller: Caller | None = None,
    security: Mapping[str, Json] | None = None,
) -> Starlette:
    """Return an ASGI app that serves `send` over A2A. See `Server` for the arguments."""
    return Server(send, name, description, url, caller=caller, security=security).app()


@asynccontextmanager
async def serving(
    send: Served, name: str, description: str, bounds: Bounds | None = None
) -> AsyncIterator[tuple[str, str]]:
    """Serve on a free loopback port during an `async with` block. Yield the URL and its token."""
    token, store = secrets.token_urlsafe(), SqliteTasks()
    with listen("127.0.0.1", 0) as listener:
        url, caller = f"http://127.0.0.1:{listener.getsockname()[1]}", Tokens({token: "caller"})
        server = Server(send, name, description, url, caller=caller, bounds=bounds, store=store)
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
            await server.handler.stop()
            for connection in list(http.server_state.connections):
                connection.shutdown()
            if http.server_state.tasks:
                await asyncio.wait(http.server_state.tasks, timeout=2)
            store.close()
