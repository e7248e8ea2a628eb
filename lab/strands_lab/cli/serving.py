"""The long-running commands: an A2A service, and a Temporal worker."""

import asyncio
import ipaddress
import logging
import os
import signal
import socket
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from strands_scenarios import BadInput, RunFailed
from strands_team.servers.a2a.bounds import Bounds
from strands_team.servers.a2a.server import Server, listen
from strands_team.servers.a2a.store import SqliteTasks
from strands_team.servers.callers import Caller, Tokens

from ..catalog import WORKER_SCENARIO, Settings, scenario_module
from ..engine.extras import require
from ..engine.inputs import one_job
from ..engine.models import models
from ..views.terminal import tell

TOKENS = "STRANDS_PATTERNS_TOKENS"


def serve(
    agent: str,
    scenario: str,
    settings: Settings,
    *,
    host: str,
    port: int,
    public_url: str | None,
    allow_host: Sequence[str],
    state: Path | None,
    bounds: Bounds,
) -> None:
    tokens = os.environ.get(TOKENS, "").replace(",", " ").split()
    with ExitStack() as stack:
        try:
            address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][4][0]
            if not tokens and not ipaddress.ip_address(address).is_loopback:
                raise BadInput(f"To serve on {host}, set {TOKENS} to one token for each caller.")
            listener = stack.enter_context(listen(str(address), port))
        except OSError as error:
            raise RunFailed(f"Cannot listen on {host}, port {port}: {error.strerror}") from error

        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model_for = models(settings, one_job(scenario, ()))
        service = scenario_module(scenario).service(model_for, allow_host, folder)
        if state:
            try:  # A second server would mark the first one's running tasks as failed.
                stack.enter_context(FileLock(state / f"{agent}.lock", timeout=0))
            except Timeout:
                raise RunFailed(f"Another {agent} service is using {state}.") from None
        try:
            store = SqliteTasks(state / f"{agent}-tasks.db" if state else None)
        except ValueError as error:
            raise BadInput(str(error)) from error
        stack.callback(store.close)

        name = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else host
        url = (
            public_url
            or f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        )
        server = Server(
            service.send,
            service.name,
            service.description,
            url,
            caller=_caller(tokens),
            security=None if tokens else {},
            examples=[service.example],
            bounds=bounds,
            store=store,
        )
        for logger in ("uvicorn", "strands_team.servers"):
            logging.getLogger(logger).setLevel(logging.WARNING)
        for number in (signal.SIGTERM, signal.SIGINT):  # Uvicorn sends it again after draining.
            signal.signal(number, lambda *_: None)
        tell(f"Serving {agent} at {url}")
        server.run(listener)


def _caller(tokens: Sequence[str]) -> Caller:
    """Return the function that identifies a request's caller.

    Each token is one caller, whose tasks are stored under the token's hash. With no tokens, the
    service listens only on loopback, where a proxy in front of it may authenticate callers.
    """
    if not tokens:
        return lambda request: ""
    return Tokens({token: sha256(token.encode()).hexdigest() for token in tokens})


async def work(settings: Settings) -> None:
    require("temporal")
    from strands_patterns.recipes.temporal import QUEUE, connect, worker

    model_for = models(settings, one_job(WORKER_SCENARIO, ()))
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(stop.set))
    async with worker(await connect(settings.temporal), model_for):
        tell(f"Working on the queue {QUEUE} at {settings.temporal}")
        await stop.wait()
