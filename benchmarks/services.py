"""Our A2A server against the stock one, with the same agent.

First 5,000 requests from 50 callers on loopback. Then one long streamed reply, in this process.
"""

import asyncio
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil
import uvicorn
from strands import Agent
from strands.multiagent.a2a import A2AServer
from targets import finish, target

from strands_patterns.a2a.refunds import risk
from strands_scenarios.refunds.policies import POLICIES
from strands_scenarios.refunds.shop import Shop
from strands_team import Conversation
from strands_team.servers.a2a.server import Server, listen
from strands_team.servers.callers import Tokens
from strands_testkit import OfflineModel
from support.processes import running
from support.rpc import bearer, send

CALLERS, ROUNDS, REQUESTS = 50, 5, 5000
TOKENS = [f"caller-{number}" for number in range(CALLERS)]


def serve(kind: str, folder: str) -> None:
    shop = Shop.create(Path(folder, f"{kind}.db"))
    for order in (
        f"{token}/{n}/" for token in TOKENS for n in range(REQUESTS // ROUNDS // CALLERS)
    ):
        shop.query("INSERT INTO orders (id, customer_id) VALUES (?, 'C-101')", order)
    service = risk(shop, lambda role: OfflineModel(POLICIES[role]))
    listener = listen("127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    print(url, flush=True)
    if kind == "ours":
        caller = Tokens({token: token for token in TOKENS})
        Server(service.send, service.name, service.description, url, caller=caller).run(listener)
    else:
        stock = A2AServer(
            agent_factory=lambda _: service.agent_for(service.example),
            enable_a2a_compliant_streaming=True,
        )
        stock.description = service.description
        uvicorn.Server(uvicorn.Config(stock.to_starlette_app(), log_config=None)).run([listener])


async def load(url: str) -> float:
    """The seconds that one round takes. Each answer must be to its own request."""

    async def caller(token: str) -> None:
        async with httpx.AsyncClient(verify=False, trust_env=False, timeout=120) as http:
            for number in range(REQUESTS // ROUNDS // CALLERS):
                ids = {"order_id": f"{token}/{number}/", "customer_id": "C-101"}
                reply = await http.post(url, json=send(json.dumps(ids)), headers=bearer(token))
                task = reply.json()["result"]
                assert task["status"]["state"] == "completed"
                answer = json.dumps(task["artifacts"])
                assert 0 < answer.count(ids["order_id"]) == answer.count("caller-")

    start = time.perf_counter()
    await asyncio.gather(*map(caller, TOKENS))
    return time.perf_counter() - start


async def stream(kind: str, words: int) -> float:
    """The CPU that a streamed reply takes. Ours has a `Conversation` around its agent."""

    def agent(_: object) -> Agent:
        model = OfflineModel(lambda request: "word " * words)
        return Agent(model, name="writer", description="Writes.", callback_handler=None)

    def served(name: str, message: str, **who: str) -> object:
        return Conversation(agent, name=name).stream(message, **who)

    if kind == "ours":
        app = Server(served, "writer", "Writes.", "http://localhost/", caller=lambda _: "").app()
    else:
        app = A2AServer(agent_factory=agent, enable_a2a_compliant_streaming=True).to_starlette_app()
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as http:
        start = time.process_time()
        reply = await http.post("http://localhost/", json=send("Go.", method="message/stream"))
        assert '"completed"' in reply.text and reply.text.count("word") >= words * 0.9
        return time.process_time() - start


def main() -> None:
    os.environ["OTEL_INSTRUMENTATION_A2A_SDK_ENABLED"] = "false"  # As `serve` does, for both.
    with (
        tempfile.TemporaryDirectory() as folder,
        running(sys.executable, __file__, "ours", folder, stderr=None) as ours,
        running(sys.executable, __file__, "stock", folder, stderr=None) as stock,
    ):
        urls = {server: server.stdout.readline().strip() for server in (ours, stock)}
        seconds, memory = dict.fromkeys(urls, 0.0), {server: [] for server in urls}
        for _ in range(ROUNDS):
            for server, url in urls.items():
                seconds[server] += asyncio.run(load(url))
                memory[server].append(psutil.Process(server.pid).memory_info().rss / 2**20)
    for name, server in (("ours", ours), ("stock", stock)):
        sizes = ", ".join(f"{size:.0f}" for size in memory[server])
        print(f"{name}: {REQUESTS / seconds[server]:.0f} requests/s; MB after each round: {sizes}")
    target("throughput, ours / stock", seconds[stock] / seconds[ours], at_least=1.1)
    target("memory after 5,000 / after 2,000", memory[ours][-1] / memory[ours][1], at_most=1.05)
    ours_, stocks, tenfold = (
        min(asyncio.run(stream(kind, words)) for _ in range(3))
        for kind, words in (("ours", 10_000), ("stock", 10_000), ("ours", 100_000))
    )
    target("CPU for a stream of 10,000 words, stock / ours", stocks / ours_, at_least=1)
    target("ten times the words", tenfold / ours_, at_most=15)
    finish()


if __name__ == "__main__":
    serve(*sys.argv[1:]) if sys.argv[1:] else main()
