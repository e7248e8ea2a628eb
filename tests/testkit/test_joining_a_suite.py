"""Tests that were written before a suite took up the kit. None of them has the fixture."""

import asyncio
import contextlib
import http.client
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from typing import Generic, TypeVar
from unittest.mock import MagicMock, Mock, patch

import httpx
import pytest
from botocore.config import Config
from botocore.credentials import CredentialResolver
from pydantic import BaseModel
from strands import Agent, tool
from strands.models import BedrockModel
from strands.models.model import Model

from strands_testkit import OfflineModel, call
from strands_testkit.errors import RealProviderBlocked
from strands_testkit.fixture.blocking import Guard
from strands_testkit.fixture.takeover import guard

POLLY = [
    {"messageStart": {"role": "assistant"}},
    {"contentBlockDelta": {"delta": {"text": "Polly"}}},
    {"contentBlockStop": {}},
    {"messageStop": {"stopReason": "end_turn"}},
]


class Own(Model):
    """It does some work, and then answers."""

    update_config = structured_output = None

    def __init__(self, work=lambda: asyncio.sleep(0)):
        self.work = work

    def get_config(self):
        return {}

    async def stream(self, *_, **__):
        await self.work()
        for event in POLLY:
            yield event


class Inheriting(BedrockModel):
    def stream(self, *args, **options):
        return OfflineModel(lambda r: call("City", name="Oslo") if r.tools else "Polly").stream(
            *args, **options
        )


class Logging(BedrockModel):
    async def stream(self, *args, **options):
        async for event in super().stream(*args, **options):
            yield event


class City(BaseModel):
    name: str


@pytest.fixture
def attempts():
    with guard(own := Guard()):
        yield own.attempts


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setblocking(False)
        yield listening


def was_reached(server):
    with contextlib.suppress(BlockingIOError):
        server.accept()[0].close()
        return True
    return False


def ask(model, **options):
    return str(Agent(model, **{"callback_handler": None, **options})("Hi")).strip()


def answering(client):
    client.converse_stream = Mock(return_value={"stream": POLLY})
    return client


def with_a_mock_client():
    (model := BedrockModel()).client = answering(MagicMock())
    return model


def with_a_mock_method():
    answering((model := BedrockModel()).client)
    return model


def with_a_mock_session():
    session = MagicMock(region_name="eu-west-1")
    answering(session.client.return_value)
    return BedrockModel(boto_session=session)


def with_boto3_patched():
    with patch("boto3.Session") as session:
        session.return_value.region_name = "eu-west-1"
        answering(session.return_value.client.return_value)
        return BedrockModel()


def with_a_hand_written_client():
    model = BedrockModel()
    model.client = SimpleNamespace(
        meta=model.client.meta, converse_stream=lambda **_: {"stream": POLLY}
    )
    return model


class Typed(Own, Generic[TypeVar("Reply")]):
    pass


class Static(Own):
    @staticmethod
    def stream(*_, **__):
        return Own().stream()


MOCKED = with_a_mock_client, with_a_mock_method, with_a_mock_session, with_boto3_patched


@pytest.mark.parametrize(
    "make", [Own, Inheriting, Typed[str], Static, with_a_hand_written_client, *MOCKED]
)
def test_a_projects_own_fake_answers(attempts, make):
    assert (ask(make()), attempts) == ("Polly", [])


def test_botocore_can_be_mocked(attempts):
    with patch("botocore.client.BaseClient._make_api_call", return_value={"stream": POLLY}):
        assert (ask(None), attempts) == ("Polly", [])


@pytest.mark.since("1.45")
def test_a_providers_transport_can_be_mocked(attempts):
    openai = pytest.importorskip("strands.models.openai")
    client = MagicMock()
    client.chat.completions.create = Mock(side_effect=KeyError("mine"))
    with pytest.raises(Exception, match="mine"):
        ask(openai.OpenAIModel(client=client, model_id="m"))
    assert not attempts


def test_a_providers_method_can_be_patched(attempts):
    with patch.object(BedrockModel, "stream", lambda _, *args, **options: Own().stream()):
        assert (ask(None), attempts) == ("Polly", [])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_fake_that_inherits_from_a_provider_gives_structured_output(attempts):
    assert Agent(Inheriting()).structured_output(City, "Where?") == City(name="Oslo")


@pytest.mark.parametrize("kind", [BedrockModel, Logging])
def test_a_provider_is_stopped_and_named(attempts, server, kind, monkeypatch):
    monkeypatch.setattr(CredentialResolver, "load_credentials", lookup := Mock())
    url, once = "http://{}:{}".format(*server.getsockname()), Config(retries={"max_attempts": 0})
    with pytest.raises(Exception, match=f"{kind.__name__} tried to reach 127.*real_model"):
        ask(kind(endpoint_url=url, boto_client_config=once))
    assert attempts and not was_reached(server) and not lookup.called


def test_a_provider_is_stopped_at_once_where_the_loop_has_its_own_sockets(attempts, monkeypatch):
    model = BedrockModel()
    monkeypatch.setattr(asyncio, "get_running_loop", object)
    with pytest.raises(RealProviderBlocked, match="its class is BedrockModel"):
        model.stream([])


def connect(address):
    with socket.socket() as own:
        own.connect_ex(address)


async def with_httpx(address):
    async with httpx.AsyncClient(trust_env=False, timeout=1) as client:
        await client.get("http://{}:{}".format(*address))


async def with_asyncio(address):
    (await asyncio.open_connection(*address))[1].close()


async def with_http_client(address):
    http.client.HTTPConnection(*address).connect()


async def in_a_pool(address):
    await asyncio.get_running_loop().run_in_executor(None, connect, address)


async def in_a_thread_that_hides_it(address):
    def work():
        with contextlib.suppress(Exception):
            connect(address)

    (thread := threading.Thread(target=work)).start()
    thread.join()


@pytest.mark.parametrize(
    "reach", [with_httpx, with_asyncio, with_http_client, in_a_pool, in_a_thread_that_hides_it]
)
def test_a_provider_of_the_projects_own_is_stopped_when_it_connects(attempts, server, reach):
    with contextlib.suppress(Exception):
        ask(Own(lambda: reach(server.getsockname())))
    [error] = attempts
    assert "Own tried to reach 127.0.0.1" in str(error) and not was_reached(server)


def test_it_is_stopped_before_a_name_is_looked_up(attempts, monkeypatch):
    asked = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **_: asked.append(args) or [])
    with pytest.raises(Exception, match=r"Own tried to reach llm\.example"):
        ask(Own(lambda: with_asyncio(("llm.example", 443))))
    assert not asked


@pytest.mark.parametrize("write", ["send", "sendall"])
def test_it_cannot_use_a_connection_that_was_left_open(attempts, server, write):
    kept = socket.create_connection(server.getsockname())
    with kept, pytest.raises(Exception, match="Own tried to reach 127"):
        ask(Own(lambda: asyncio.to_thread(getattr(kept, write), b"POST")))


def test_a_stream_that_is_no_generator_is_watched_too(attempts, server):
    class Lazy(Own):
        def stream(self, *_, **__):
            return self

        def __aiter__(self):
            return self

        async def __anext__(self):
            connect(server.getsockname())
            raise StopAsyncIteration

    with pytest.raises(Exception, match="Lazy tried to reach"):
        ask(Lazy())


def test_a_thread_that_a_fake_started_has_its_network_once_the_call_is_over(attempts, server):
    async def start():
        thread.start()

    over = threading.Event()
    thread = threading.Thread(target=lambda: over.wait(60) and connect(server.getsockname()))
    assert ask(Own(start)) == "Polly"
    over.set()
    thread.join()
    assert was_reached(server) and not attempts


def test_the_code_around_a_fake_keeps_its_network(attempts, server):
    @tool
    def ping() -> str:
        """Ping."""
        connect(server.getsockname())
        return "Up."

    class Calling(Own):
        async def stream(self, *args, **options):
            await asyncio.get_running_loop().run_in_executor(pool, int)
            model = OfflineModel(lambda request: "Done." if request.results() else call("ping"))
            async for event in model.stream(*args, **options):
                yield event

    def on_text(data=None, **_):
        return data and connect(server.getsockname())

    with ThreadPoolExecutor(1) as pool:
        assert ask(Calling(), tools=[ping], callback_handler=on_text) == "Done."
        pool.submit(connect, server.getsockname()).result()  # Its worker started inside the fake.
    assert [was_reached(server) for _ in range(3)] == [True] * 3 and not attempts


SWALLOWING = """
import pytest
from botocore.config import Config
from strands import Agent
from strands.models import BedrockModel

def answer():
    once = Config(retries={"max_attempts": 0})
    try:
        model = BedrockModel(endpoint_url="http://127.0.0.1:9", boto_client_config=once)
        return str(Agent(model)("Hi"))
    except Exception:
        return "Sorry."

@pytest.fixture
def early():
    answer()

def test_passes():
    answer()

def test_fails_for_another_reason():
    assert answer() == "Hello."

def test_skips():
    if answer() == "Sorry.":
        pytest.skip()

def test_in_a_fixture(early):
    pass
"""


def test_the_guards_error_is_reported_however_the_app_handles_it(pytester):
    pytester.makeini("[pytest]\noffline_guard = true")
    pytester.makepyfile(SWALLOWING)
    failures = pytester.inline_run().getfailures()
    assert [one.when for one in failures] == ["call", "call", "call", "setup"]
    for one in failures:
        message = one.longrepr.reprcrash.message
        assert RealProviderBlocked.__name__ in message and "BedrockModel" in message
