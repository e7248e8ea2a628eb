"""`serve` as a real process, and its callers."""

import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from a2a.client import ClientConfig
from strands import Agent
from strands.agent.a2a_agent import A2AAgent
from strands.multiagent import GraphBuilder

from strands_patterns.a2a.client import Remote, calling
from strands_patterns.a2a.events import public_extractor
from strands_patterns.a2a.refunds import risk
from strands_scenarios import RunFailed
from strands_scenarios.events import download
from strands_scenarios.refunds.policies import POLICIES
from strands_scenarios.refunds.shop import Shop
from strands_team.servers.a2a.server import serving
from strands_team.servers.a2a.store import SqliteTasks
from strands_team.servers.a2a.task_ids import Origin
from strands_testkit import OfflineModel, outage
from support.processes import free_port, program, run, service
from support.rpc import bearer, rpc, send
from support.web import http_server, site

HERE = Path(__file__).parent
EXTRACTOR = "extractor", "--allow-host", "127.0.0.1"


@pytest.fixture(scope="module")
def extractor():
    with service(*EXTRACTOR, env={"STRANDS_PATTERNS_TOKENS": "ann, bob"}) as (_, url):
        yield url


@pytest.fixture
def web():
    with http_server(site) as url:
        yield url


def ask(url, body):
    return httpx.post(url, json=body, timeout=60, trust_env=False).json()["result"]


@pytest.mark.slow
def test_a_remote_run_equals_a_local_one_and_needs_the_token(cli, extractor, web, monkeypatch):
    words = "run", "a2a", f"{web}/Gala", f"{web}/Fair", "--format", "json"
    assert "refused the token" in cli(*words, "--remote", extractor, code=1).err
    monkeypatch.setenv("STRANDS_PATTERNS_TOKEN", "bob")
    assert cli(*words, "--remote", extractor).json == cli(*words).json


@pytest.mark.slow
def test_the_risk_service_answers_a_refund_and_is_not_taken_for_another(cli, extractor):
    words = "run", "a2a", "--scenario", "refunds", "--format", "json", "--remote"
    with service("risk") as (_, url):
        assert cli(*words, url).json["correct"]
    assert f"The risk service at {url} does not answer" in cli(*words, url, code=1).err
    assert "its card says 'extractor'" in cli(*words, extractor, code=1).err


@pytest.mark.slow
async def test_a_stock_a2a_agent_works_as_a_graph_node(offline, extractor, web):
    offline.script("editor", "Noted.")
    async with httpx.AsyncClient(headers=bearer("ann"), trust_env=False) as http:
        builder = GraphBuilder()
        builder.add_node(A2AAgent(extractor, client_config=ClientConfig(httpx_client=http)), "read")
        builder.add_node(Agent(name="editor"), "edit")
        builder.add_edge("read", "edit")
        await builder.build().invoke_async(f"{web}/Gala")
    offline.trace.assert_saw("editor", '"start":"2027-03-01"')


@pytest.mark.slow
def test_the_official_javascript_client_can_send_and_stream(extractor, web):
    node = program("node")
    if not (HERE / "javascript/node_modules").is_dir():
        pytest.skip("@a2a-js/sdk is not installed")
    lines = run(node, HERE / "javascript/call.js", extractor, "ann", f"{web}/Gala").stdout
    assert [json.loads(line)["events"][0]["title"] for line in lines.splitlines()] == ["Gala"] * 2


def test_off_loopback_a_token_is_required_before_anything_listens(cli):
    error = cli("serve", "risk", "--host", "192.0.2.1", code=2).err
    assert "set STRANDS_PATTERNS_TOKENS" in error


@pytest.mark.slow
def test_tasks_survive_a_kill_and_sigterm_drains(tmp_path):
    asked, go = threading.Semaphore(0), threading.Event()

    def slow_site(request):
        if request.path == "/slow":
            asked.release()
            go.wait(60)
        return site(request)

    with http_server(slow_site) as web, ThreadPoolExecutor() as pool:
        with service(*EXTRACTOR, "--state", tmp_path) as (_, url):
            finished = ask(url, first := send(f"{web}/Gala"))
            in_flight = ask(url, send(f"{web}/slow", blocking=False))
            assert asked.acquire(timeout=60)
        with service(*EXTRACTOR, "--state", tmp_path) as (process, url):
            assert ask(url, rpc("tasks/get", id=finished["id"])) == ask(url, first) == finished
            assert ask(url, rpc("tasks/get", id=in_flight["id"]))["status"]["state"] == "failed"
            draining = pool.submit(ask, url, send(f"{web}/slow"))
            assert asked.acquire(timeout=60)
            process.terminate()
            time.sleep(0.5)
            go.set()
            assert (draining.result()["status"]["state"], process.wait(60)) == ("completed", 0)


def test_a_task_store_in_format_1_opens(tmp_path):
    tasks = SqliteTasks(Path(shutil.copy(HERE.parent / "released/tasks-v1.db", tmp_path)))
    task = tasks.started_by(Origin("", "a new context", "first"), in_any_context=True)
    assert task.artifacts[0].parts[0].root.data["acceptable"] is True
    assert tasks.get(task.id, "") == tasks.started_by(Origin("", task.context_id, "first")) == task
    assert tasks.started_by(Origin("", "another context", "first")) is None


async def test_the_served_extractor_reads_no_file_and_no_private_address(events_model, monkeypatch):
    async def resolve(host):
        return ["10.0.0.5"]

    async def never(*_):
        pytest.fail("It connected.")

    monkeypatch.setattr(download, "resolve", resolve)
    send_request = httpx.AsyncHTTPTransport.handle_async_request
    monkeypatch.setattr(
        httpx.AsyncHTTPTransport,
        "handle_async_request",
        lambda self, r: (send_request if r.url.host == "127.0.0.1" else never)(self, r),
    )
    async with calling(public_extractor(events_model), None) as specialist:
        [skipped] = (await specialist.ask("http://intranet.test/"))["skipped"]
        assert "private address" in skipped["reason"]
        for text in (__file__, f"file://{__file__}"):
            with pytest.raises(RunFailed, match=r"rejected\. Send one http"):
                await specialist.ask(text)


async def test_a_failing_service_is_named_where_a_stock_caller_sees_success(offline):
    offline.policy("extractor", lambda request: outage())
    served = public_extractor(offline.model)
    async with (
        serving(served.send, served.name, served.description) as (url, token),
        httpx.AsyncClient(headers=bearer(token)) as http,
    ):
        stock = A2AAgent(url, client_config=ClientConfig(httpx_client=http))
        assert (await stock.invoke_async("http://a.test/")).stop_reason == "end_turn"
        with pytest.raises(
            RunFailed, match=f"extractor service at {url} left the task failed"
        ) as e:
            async with calling(served, Remote(url, token)) as specialist:
                await specialist.ask("http://a.test/")
    assert "provider" not in str(e.value)


async def test_a_dead_or_slow_service_is_named(offline):
    with http_server(lambda _: time.sleep(5)) as slow:
        for url, problem in (
            (slow, "took more than 0.2 s"),
            (f"http://127.0.0.1:{free_port()}", "does not answer"),
        ):
            with pytest.raises(RunFailed, match=f"extractor service at {url} {problem}"):
                async with calling(public_extractor(offline.model), Remote(url, seconds=0.2)):
                    pass


async def test_the_risk_service_says_what_is_wrong_with_a_message(tmp_path):
    known = '{"order_id": "A-1001", "customer_id": "C-101"}'
    desk = risk(Shop.create(tmp_path / "shop.db"), lambda role: OfflineModel(POLICIES[role]))
    async with (
        serving(desk.send, desk.name, desk.description) as (url, token),
        httpx.AsyncClient(trust_env=False) as http,
    ):

        async def said(text, **fields):
            return (await http.post(url, json=send(text, **fields), headers=bearer(token))).text

        for text in ("Hello", "[]", '{"order_id": 1, "customer_id": 2}'):
            assert "Send two ids as JSON text" in await said(text)
        for change in (("A-1001", "A-9999"), ("C-101", "C-102")):
            assert "no such order" in await said(known.replace(*change))
        assert "its own messageId" in await said(known, messageId="")
        assert "no sign of fraud" in await said(known, messageId="m")
        assert "used for another message" in await said("Hello", messageId="m")
