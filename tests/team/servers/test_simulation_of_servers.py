"""The conversation's simulation over HTTP. Each request goes to either of two worker processes."""

import asyncio
import logging
import pickle
import random
from contextlib import aclosing
from functools import partial
from hashlib import sha256

import httpx
import pytest

from strands_team import Reply, Waiting
from strands_team.conversation.status import StatusRequest
from strands_team.servers.a2a import Server
from support.bank import SHAPES
from support.processes import wait_until
from support.protocols import CALLERS, LISTS, SERVERS, USERS, app_of, needs, say
from support.simulation import Simulation, needs_fork
from support.workers import Worker

pytestmark = needs_fork


class Workers:
    """They read the bank, with its trouble, from a file for each message."""

    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.both = [Worker(self.new_app) for _ in range(2)]

    def file_of(self, reply):
        return self.folder / sha256(reply.encode()).hexdigest()

    def new_app(self, worker):
        logging.disable()

        def hang_up(connections):
            for connection in connections:
                connection.loop.call_soon_threadsafe(connection.transport.abort)

        def cancel_the_task():
            for work in list(a2a.handler.at_work.values()):
                work.running.get_loop().call_soon_threadsafe(work.cancel)

        async def stream(conversation, message, **who):
            bank = pickle.loads((self.folder / "bank").read_bytes())
            if bank.trouble == "cancel":
                # Only those that are open now, or a late hang-up could hit the next message.
                cut = partial(hang_up, list(worker.server.server_state.connections))
                bank.on_trouble = cancel_the_task if self.server == "a2a" else cut
            async with aclosing(bank.conversation().stream(message, **who)) as events:
                async for event in events:
                    is_a_status = isinstance(message, StatusRequest)
                    reply = event.outcome.outcome if is_a_status else event.outcome
                    if isinstance(reply, Reply):  # The checks need arguments, which HTTP omits.
                        self.file_of(reply).write_bytes(pickle.dumps(reply))
                    yield event

        if self.server != "a2a":
            return app_of(self.server, stream)
        return (a2a := Server(stream, "bank", "Pays.", "http://localhost/", caller=USERS)).app()

    def restart(self, number):
        self.both[number].kill()
        self.both[number] = Worker(self.new_app)


class OverHttp(Simulation):
    def __init__(self, shape, folder, seed, workers):
        super().__init__(shape, folder, seed)
        self.workers, self.caller = workers, CALLERS[workers.server](seed)
        self.routing = random.Random(f"routing {seed}")

    def send(self, message, name):
        (self.workers.folder / "bank").write_bytes(pickle.dumps(self.bank))
        number = self.routing.randrange(2)
        self.workers.both[number].http.headers["Connection"] = "close"
        try:
            heard = say(self.workers.both[number].http, self.caller, message, name)
        except httpx.TransportError as error:
            assert self.bank.trouble in ("kill", "cancel"), error
            heard = error
        if self.bank.trouble == "kill":  # Even if it finished, the user has not seen its reply.
            return self.workers.restart(number)
        files = self.bank.conversation()._new_files()
        wait_until(lambda: not asyncio.run(files.is_in_use()))
        if isinstance(heard, Waiting | Exception):
            return heard
        if heard.error:
            assert "no open request" not in heard.error
            return RuntimeError(heard.error)
        reply = pickle.loads(self.workers.file_of(heard.text).read_bytes())
        assert heard.tools == {kind: [c.tool for c in getattr(reply, kind)] for kind in LISTS}
        return reply


@pytest.mark.parametrize("server", SERVERS)
@pytest.mark.parametrize(
    "seeds",
    [
        range(1),
        pytest.param(range(1, 15), marks=pytest.mark.slow),
        pytest.param(range(15, 420), marks=pytest.mark.sweep),
    ],
    ids=str,
)
def test_each_effect_runs_once_is_reported_once_and_obeys_the_person(server, seeds, tmp_path):
    needs(server)
    workers = Workers(server, tmp_path)
    try:
        for number in seeds:
            print(seed := f"{server} {number}")
            OverHttp(SHAPES[number % len(SHAPES)], tmp_path / seed, seed, workers).run()
    finally:
        for worker in workers.both:
            worker.kill()
