"""Against a real server, with workers that are processes of their own."""

import asyncio
import os
import shutil
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from strands.types.exceptions import ConcurrencyException

from strands_team import Conversation, Waiting
from support.bank import SHAPES, Bank, answering
from support.cash_desk import CashDesk
from support.processes import free_port, program, run, running, wait_until
from support.protocols import CALLERS, SERVERS, app_of, needs, say
from support.simulation import needs_fork
from support.workers import Worker

psycopg = pytest.importorskip("psycopg")

from strands_patterns.recipes.postgres import Postgres  # noqa: E402

pytestmark = [pytest.mark.slow, needs_fork, pytest.mark.xdist_group("postgres")]


@pytest.fixture(scope="module")
def url():
    postgres, port = Path(program("postgres")).resolve(), free_port()
    url = f"postgresql://app@127.0.0.1:{port}/postgres"
    with tempfile.TemporaryDirectory() as folder:
        as_user = {"user": "nobody", "cwd": folder} if os.getuid() == 0 else {}
        if as_user:  # Postgres refuses to run as root.
            shutil.chown(folder, "nobody")
        data = Path(folder, "data")
        run(postgres.with_name("initdb"), "-D", data, "-U", "app", "--no-sync", **as_user)

        def is_ready():
            with suppress(psycopg.OperationalError), psycopg.connect(url):
                return True

        command = postgres, "-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""
        with running(*command, stderr=subprocess.DEVNULL, **as_user) as server:
            wait_until(is_ready)
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(Postgres.create_table, [Postgres(url)] * 4))
            yield url
            server.send_signal(signal.SIGINT)
            server.wait(30)


class PostgresBank(Bank):
    def conversation(self, name=None):
        database, team = Postgres(self.url), getattr(self, self.shape)
        name = name or str(self.folder)
        return Conversation(team, name=name, effects=["pay"], storage=database, lock=database.lock)


@pytest.fixture
def bank(url, tmp_path):
    bank = PostgresBank(tmp_path)
    bank.url = url
    return bank


async def test_it_is_a_storage(url):
    database, content = Postgres(url), bytes(range(256))
    for key in ("50%_/b", "50%_/a", "50%_/a", "50xy/c"):
        await database.write(key, content)
    await database.delete("50%_/b")
    assert await database.list("50%_/") == ["50%_/a"]
    assert (await database.read("50%_/a"), await database.read("50%_/b")) == (content, None)


async def test_reads_share_one_connection_and_replace_it_if_it_is_lost(url):
    database = Postgres(f"{url}?application_name=reader")
    readers = "FROM pg_stat_activity WHERE application_name = 'reader'"
    for _ in range(2):
        assert await asyncio.gather(*(database.read("none") for _ in range(20))) == [None] * 20
        with psycopg.connect(url) as admin:
            ended = admin.execute(f"SELECT pg_terminate_backend(pid, 5000) {readers}").fetchall()
        assert ended == [(True,)]


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_team_waits_pays_once_and_is_deleted(bank, shape):
    bank.shape, bank.asks_first = shape, True
    before = asyncio.run(Postgres(bank.url).list())
    answer = answering(bank.send("Pay INV-1 and INV-2."))
    replies = [bank.send(answer, "yes") for _ in range(2)]
    assert replies[0] == replies[1] and bank.paid == ["INV-1", "INV-2"]
    asyncio.run(bank.conversation().delete())
    assert asyncio.run(Postgres(bank.url).list()) == before


@pytest.mark.parametrize("server", SERVERS)
def test_an_approval_that_two_workers_race_for_pays_once(bank, server):
    needs(server)
    bank.asks_first = True

    async def stream(name, message, **who):
        async for event in bank.conversation(name).stream(message, **who):
            yield event

    workers = [Worker(lambda _: app_of(server, stream)) for _ in range(2)]
    invoices = [f"INV-{number}" for number in range(10, 20)]
    try:
        with ThreadPoolExecutor(2) as pool:
            for invoice in invoices:
                caller = CALLERS[server](f"{server} {invoice}")
                waiting = say(workers[0].http, caller, f"Pay {invoice}.", "m-1")
                assert isinstance(waiting, Waiting)
                sent = caller, answering(waiting), "m-2"
                for race in [pool.submit(say, worker.http, *sent) for worker in workers]:
                    race.result()
                both = [say(worker.http, *sent) for worker in workers]
                assert both[0] == both[1] and both[0].tools["made"] == ["pay"]
    finally:
        for worker in workers:
            worker.kill()
    assert bank.paid == invoices


def test_a_process_that_dies_frees_its_lock(bank):
    if not (child := os.fork()):
        bank.trouble, bank.at = "kill", 6  # At the model call after the payment.
        try:
            bank.send("Pay INV-1.", "m")
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9 and bank.paid == ["INV-1"]
    wait_until(lambda: not asyncio.run(bank.conversation()._new_files().is_in_use()))
    assert len(bank.send("Pay INV-1.", "m").made) == 1 and bank.paid == ["INV-1"]


async def test_a_worker_that_has_lost_its_connection_runs_no_side_effect(url):
    desk = CashDesk("single", "unused")
    desk.storage = Postgres(url)
    desk.lock, policy = desk.storage.lock, desk.policy

    async def fail_over(request):
        with pytest.raises(ConcurrencyException):
            async with Postgres(url).lock("cut off"):
                pass
        with psycopg.connect(url) as admin:
            holders = "FROM pg_locks WHERE locktype = 'advisory'"
            admin.execute(f"SELECT pg_terminate_backend(pid, 5000) {holders}")
        return policy(request)

    desk.policy = fail_over
    with pytest.raises(psycopg.OperationalError):
        await desk.send("Pay A-1.", "cut off", message_id="m")
    assert desk.paid == []
    desk.policy = policy
    assert await desk.send("Pay A-1.", "cut off", message_id="m") == "Done: Paid A-1."
