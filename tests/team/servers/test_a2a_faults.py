"""Whatever is sent and whatever fails, each request gets an answer and the next is served."""

import asyncio
import itertools
import json
import socket
import sqlite3
from contextlib import ExitStack

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel
from strands import Agent

from strands_patterns.a2a.service import Service, bounds
from strands_team.servers.a2a import Server
from strands_team.servers.callers import anyone_on_loopback
from strands_testkit import OfflineModel, output
from support.processes import service, wait_until
from support.rpc import rpc, send


class Echo(BaseModel):
    heard: str


class Rig:
    def __init__(self, policy=lambda request: output(heard=request.prompt)):
        self.policy = policy
        service = Service("echo", "Echoes.", "Hi", self.agent_for)
        self.server = Server(
            *(service.send, "echo", "Echoes.", "http://a.test"),
            caller=anyone_on_loopback,
            bounds=bounds(tasks_at_once=1),  # So that a slot which is not given back is noticed.
        )
        self.store = self.server.handler.store
        self.http = httpx.AsyncClient(
            transport=httpx.ASGITransport(self.server.app()), base_url="http://localhost"
        )

    def agent_for(self, text):
        if text == "no agent":
            raise KeyError("secret detail")
        model = OfflineModel(lambda request: self.policy(request))
        return Agent(
            model,
            name="echo",
            description="Echoes.",
            structured_output_model=Echo,
            callback_handler=None,
        )

    async def post(self, body):
        content = body if isinstance(body, bytes) else json.dumps(body)
        return (await asyncio.wait_for(self.http.post("/", content=content), 20)).text

    async def assert_well(self):
        await asyncio.wait_for(self.server.handler.drain(), 20)
        assert (await self.http.get("/health")).status_code == 200
        assert json.loads(await self.post(send("Hi")))["result"]["status"]["state"] == "completed"


class FailingDatabase:
    def __init__(self, real, fails):
        self.real, self.fails, self.count, self.failed = real, fails, itertools.count(1), False

    def execute(self, sql, values):
        if self.fails(next(self.count), sql):
            self.failed = True
            raise sqlite3.OperationalError("database or disk is full")
        return self.real.execute(sql, values)


@pytest.mark.parametrize("way", [{}, {"blocking": False}, {"method": "message/stream"}], ids=str)
async def test_each_use_of_the_store_may_fail_in_turn(way, caplog):
    for failing in itertools.count(1):
        rig = Rig()
        rig.store._db = database = FailingDatabase(
            rig.store._db, lambda n, sql, at=failing: n == at
        )
        answer = await rig.post(send("Hi", **way))
        await asyncio.wait_for(rig.server.handler.drain(), 20)
        if not database.failed:
            break
        assert "disk" not in answer
        await rig.assert_well()
        assert database.real.execute("SELECT id FROM tasks WHERE NOT finished").fetchall() == []
    assert failing > 3  # A look-up, the start and the end.


async def test_health_tells_the_truth_while_the_disk_is_full_and_after(caplog):
    caplog.set_level("ERROR", "strands_team.servers.a2a.store")
    rig, is_full = Rig(), True
    rig.store._db = FailingDatabase(
        rig.store._db, lambda n, sql: is_full and not sql.startswith("SELECT")
    )
    assert "The task store is unavailable" in await rig.post(send("Hi"))
    assert (await rig.http.get("/health")).status_code == 503
    assert "disk is full" in caplog.text
    is_full = False
    await rig.assert_well()


@pytest.mark.parametrize("text", ["no agent", "the model fails", "half a pair"])
async def test_a_failing_agent_fails_only_its_own_task(text):
    def policy(request):
        return output(heard={"Hi": "Hi", "half a pair": "\ud83d"}[request.prompt])

    rig = Rig(policy)
    answer = await rig.post(send(text))
    assert '"failed"' in answer and "secret detail" not in answer
    await rig.assert_well()


FILE = {"kind": "file", "file": {"uri": "http://a.test/a.pdf"}}


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (send("http://a.test/\ud83d"), -32602),
        (send("Hi", messageId="\ud83d") | {"id": "\ud83d"}, -32602),
        (send("Hi", parts=[FILE]), -32005),
        (b'{"text": "caf\xe9"}', -32700),
        (b"[" * 30_000, -32700),
        (rpc("tasks/get", id="1", historyLength=-1), -32602),
        (
            rpc("message/send", **send("Hi")["params"] | {"configuration": {"historyLength": -1}}),
            -32602,
        ),
    ],
    ids=lambda value: ascii(value)[:30],
)
async def test_a_bad_request_gets_its_error_code_and_no_python_error_text(body, code):
    rig = Rig()
    error = json.loads(await rig.post(body))["error"]
    assert error["code"] == code and "codec" not in error["message"]
    await rig.assert_well()


ODD = st.recursive(
    st.sampled_from(
        [
            None,
            True,
            -1,
            2**70,
            1e308,
            "",
            "\0",
            "\ud83d",
            "user",
            "text",
            "message/stream",
            "tasks/cancel",
            "tasks/resubscribe",
        ]
    ),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["kind", "id", "\udc00"]), inner, max_size=2)
    ),
    max_leaves=4,
)
PLACES = [
    "id",
    "method",
    "params",
    "params.id",
    "params.metadata",
    "params.configuration",
    "params.configuration.historyLength",
]
PLACES += [
    f"params.message.{key}"
    for key in ("messageId", "contextId", "taskId", "role", "parts", "metadata", "extensions")
]


@given(st.dictionaries(st.sampled_from(PLACES), ODD, min_size=1, max_size=2))
def test_any_request_gets_an_answer(changes):
    body = send("Hi")
    for place, value in sorted(changes.items(), reverse=True):
        *path, last = place.split(".")
        part = body
        for key in path:
            part = part[key]
        part[last] = value

    async def ask():
        rig = Rig()
        answer = await rig.post(body)
        assert '"jsonrpc"' in answer and "-32603" not in answer
        await rig.assert_well()

    asyncio.run(ask())


def is_closed(connection):
    connection.setblocking(False)
    try:
        return not connection.recv(10_000)
    except BlockingIOError:
        return False
    except ConnectionError:
        return True


@pytest.mark.slow
def test_silent_connections_and_half_sent_requests_are_let_go():
    with service("risk") as (process, url), ExitStack() as stack:

        def connect(sent=b""):
            connection = stack.enter_context(
                socket.create_connection(("127.0.0.1", httpx.URL(url).port))
            )
            connection.sendall(sent)
            return connection

        silent = [connect() for _ in range(900)] + [connect(b"POST / HTTP/1.1\r\nHo")]
        assert httpx.get(f"{url}/health", trust_env=False).status_code == 200
        wait_until(lambda: all(map(is_closed, silent)), 30)

        half = connect(b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{")
        httpx.get(f"{url}/health", trust_env=False)
        process.terminate()
        assert process.wait(30) == 0
        assert half.recv(1000).startswith(b"HTTP/1.1 408")
