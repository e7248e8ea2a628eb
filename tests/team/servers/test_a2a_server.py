"""Each addition to the server has a check that passes on ours and fails on Strands' stock one."""

import asyncio
import json
from contextlib import nullcontext

import httpx
import pytest
from opentelemetry import trace
from pydantic import BaseModel
from strands import Agent, tool
from strands.multiagent.a2a import A2AServer

from strands_patterns.a2a.service import Service, bounds
from strands_team.servers.a2a import Bounds, Server, store
from strands_team.servers.callers import Tokens
from strands_testkit import OfflineModel, call, output
from support.rpc import bearer, rpc, send

URL = "http://service.test"


class Echo(BaseModel):
    heard: str


def policy(request):
    if request.messages[-1]["content"][0].get("text"):
        return ["Let me see.", call("internal_tool", text=request.prompt)]
    return output(heard=request.prompt)


class Rig:
    """An echo service in this process. A message that starts with "wait" waits for `go`."""

    def __init__(self, stock):
        self.go, self.started, self.trace_ids = asyncio.Event(), asyncio.Queue(), []

        @tool
        async def internal_tool(text: str) -> str:
            """Work."""
            self.started.put_nowait(text)
            self.trace_ids.append(trace.get_current_span().get_span_context().trace_id)
            return str(text.startswith("wait") and await self.go.wait())

        def agent_for(_):
            options = {"structured_output_model": Echo, "callback_handler": None}
            model = OfflineModel(policy)
            return Agent(
                model, name="echo", description="Echoes.", tools=[internal_tool], **options
            )

        if stock:
            self.server = A2AServer(agent_factory=agent_for, enable_a2a_compliant_streaming=True)
            app = self.server.to_starlette_app()
        else:
            caller = Tokens({"ann": "ann", "bob": "bob"})
            service = Service("echo", "Echoes.", "Hi", agent_for)
            self.server = Server(
                service.send, "echo", "Echoes.", URL, caller=caller, bounds=bounds(60, 2)
            )
            self.server.request_handler = self.server.handler
            app = self.server.app()
        self.http = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url=URL)

    async def ask(self, body, token="ann"):
        reply = (await self.http.post("/", json=body, headers=bearer(token))).json()
        return reply.get("result", reply)

    async def start(self, text, **fields):
        task = await self.ask(send(text, blocking=False, **fields))
        await self.started.get()
        return task

    async def state(self, task):
        await asyncio.sleep(0.3)
        return (await self.ask(rpc("tasks/get", id=task["id"])))["status"]["state"]


async def the_card_is_honest(rig, _):
    card = (await rig.http.get("/.well-known/agent-card.json")).json()
    assert [skill["id"] for skill in card["skills"]] == ["echo"]
    assert (card["security"], card["protocolVersion"]) == ([{"bearer": []}], "0.3.0")


async def health_needs_no_token(rig, _):
    assert (await rig.http.get("/health")).status_code == 200


async def a_call_needs_a_token(rig, _):
    for headers in ({}, bearer("eve"), {"authorization": "Basic ann"}):
        assert (await rig.http.post("/", json=send("Hi"), headers=headers)).status_code == 401


async def the_result_is_data_and_json_text_with_usage_and_no_chatter(rig, _):
    [artifact] = (await rig.ask(send("Hi")))["artifacts"]
    assert [part["kind"] for part in artifact["parts"]] == ["data", "text"]
    data, text = artifact["parts"]
    assert data["data"] == json.loads(text["text"]) == {"heard": "Hi"}
    assert artifact["metadata"]["usage"]["model_calls"] == 2


async def a_caller_cannot_reach_anothers_task(rig, _):
    task = await rig.start("wait")
    for method in ("tasks/get", "tasks/cancel"):
        assert "error" in await rig.ask(rpc(method, id=task["id"]), "bob")
    assert await rig.state(task) == "working"


async def a_caller_cannot_reach_anothers_context(rig, _):
    await rig.ask(send("Ann's secret", contextId="shared"))
    await rig.ask(send("Hi", contextId="shared"), "bob")
    assert [rig.started.get_nowait() for _ in range(2)] == ["Ann's secret", "Hi"]


async def the_body_cap_holds_for_a_chunked_request(rig, _):
    sent = []

    async def chunks():
        for _ in range(200):
            sent.append(1)
            yield b" " * 60_000

    await rig.http.post("/", content=chunks(), headers=bearer("ann"))
    assert len(sent) < 5


async def a_task_has_a_deadline(rig, patch):
    patch.setattr(rig.server.request_handler, "bounds", Bounds(task_seconds=0.1), False)
    assert await rig.state(await rig.ask(send("wait", blocking=False))) == "failed"


async def work_beyond_the_bound_is_refused_until_there_is_room(rig, _):
    first, _ = await rig.start("wait 1"), await rig.start("wait 2")
    assert "The service is busy" in str(await rig.ask(send("Hi")))
    rig.go.set()
    assert await rig.state(first) == (await rig.ask(send("Hi")))["status"]["state"] == "completed"


async def only_the_newest_tasks_are_kept(rig, _):
    first, *_ = [await rig.ask(send("Hi")) for _ in range(5)]
    assert "error" in await rig.ask(rpc("tasks/get", id=first["id"]))


async def a_repeated_message_runs_once(rig, _):
    message = send("Hi")
    tasks = [*await asyncio.gather(rig.ask(message), rig.ask(message)), await rig.ask(message)]
    assert (len({task["id"] for task in tasks}), rig.started.qsize()) == (1, 1)
    assert (await rig.ask(message, "bob"))["id"] != tasks[0]["id"]


async def a_store_error_shows_no_sql(rig, patch):
    async def broken(*_):
        raise RuntimeError("no such table: tasks")

    if isinstance(rig.server, Server):
        rig.server.handler.store._db.execute("DROP TABLE tasks")
    else:
        patch.setattr(rig.server.request_handler.task_store, "get", broken)
    assert "table" not in str(await rig.ask(rpc("tasks/get", id="1")))


async def cancelling_one_task_leaves_another_in_its_context_whole(rig, _):
    running = await rig.start("wait 1", contextId="one")
    queued = await rig.ask(send("wait 2", blocking=False, contextId="one"))
    assert (await rig.ask(rpc("tasks/cancel", id=queued["id"])))["status"]["state"] == "canceled"
    rig.go.set()
    assert (await rig.state(running), await rig.state(queued)) == ("completed", "canceled")
    assert "wait 1" in str((await rig.ask(rpc("tasks/get", id=running["id"]))).get("artifacts"))


async def the_callers_trace_is_continued(rig, _):
    parent = {"traceparent": f"00-{7:032x}-{1:016x}-01"}
    await rig.http.post("/", json=send("Hi"), headers=bearer("ann") | parent)
    assert rig.trace_ids == [7]


@pytest.mark.parametrize("stock", [False, True], ids=["holds on ours", "fails on stock"])
@pytest.mark.parametrize(
    "check",
    [
        the_card_is_honest,
        health_needs_no_token,
        a_call_needs_a_token,
        the_result_is_data_and_json_text_with_usage_and_no_chatter,
        a_caller_cannot_reach_anothers_task,
        a_caller_cannot_reach_anothers_context,
        the_body_cap_holds_for_a_chunked_request,
        a_task_has_a_deadline,
        work_beyond_the_bound_is_refused_until_there_is_room,
        only_the_newest_tasks_are_kept,
        a_repeated_message_runs_once,
        a_store_error_shows_no_sql,
        cancelling_one_task_leaves_another_in_its_context_whole,
        the_callers_trace_is_continued,
    ],
)
async def test_that(check, stock, monkeypatch):
    monkeypatch.setattr(store, "KEPT_IN_MEMORY", 3)
    rig = Rig(stock)
    with pytest.raises(AssertionError) if stock else nullcontext():
        await check(rig, monkeypatch)
    rig.go.set()
    handler = rig.server.request_handler
    await (asyncio.gather(*handler._background_tasks) if stock else handler.drain())
