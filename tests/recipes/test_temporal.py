import json
import random
import sys
import threading
from collections import Counter
from contextlib import ExitStack

import pytest

from support.processes import PROGRAM, free_port, program, run, running, temporal_server
from support.web import http_server, page

pytest.importorskip("temporalio")
ON_TEMPORAL = "run", "workflow", "--engine", "temporal", "--format", "json"
PROSE = "Bring a cushion"


def test_with_no_server_one_line_says_how_to_start_one(cli):
    error = cli(*ON_TEMPORAL, "--temporal", f"127.0.0.1:{free_port()}", code=1).json["error"]
    assert error.endswith("Start one with `temporal server start-dev`.")


@pytest.mark.slow
def test_only_a_killed_workers_running_tasks_are_repeated(cli):
    from strands_patterns.recipes.temporal import TASKS_PER_WORKER

    fetches, arrived, killed = Counter(), threading.Semaphore(0), threading.Event()

    def site(request):
        fetches[request.path] += 1
        if fetches.total() > 10:  # Ten pages go through, and the rest hold their workers.
            arrived.release()
            killed.wait(60)
        return 200, "text/html", page(request.path, text=PROSE)

    binary = program("temporal")
    with ExitStack() as stack:
        address = stack.enter_context(temporal_server(binary))
        env = {"TEMPORAL_ADDRESS": address}
        workers = [stack.enter_context(running(*PROGRAM, "worker", env=env)) for _ in range(2)]
        assert all(worker.stderr.readline().startswith("Working") for worker in workers)
        web = stack.enter_context(http_server(site))
        sources = [f"{web}/{number}" for number in range(40)]
        caller = stack.enter_context(running(*PROGRAM, *ON_TEMPORAL, *sources, env=env))

        assert all(arrived.acquire(timeout=60) for _ in range(2 * TASKS_PER_WORKER))
        workers[0].kill()
        killed.set()
        durable = json.loads(caller.communicate(timeout=180)[0])

        assert Counter(fetches.values()) == {1: 40 - TASKS_PER_WORKER, 2: TASKS_PER_WORKER}
        local = cli("run", "workflow", *sources, "--format", "json").json
        assert durable == local and len(durable["result"]["events"]) == 40

        listed = json.loads(run(binary, "workflow", "list", "-o", "json", env=env).stdout)
        [dag] = [w["execution"]["workflowId"] for w in listed if w["type"]["name"] == "Dag"]
        history = run(binary, "workflow", "show", "--detailed", "-w", dag, env=env).stdout
        assert sources[0] in history and "2027-03-01" not in history and PROSE not in history


@pytest.mark.slow
def test_findings_far_past_the_size_of_one_argument_arrive_whole(cli, tmp_path, monkeypatch):
    from strands_patterns.recipes import temporal

    letters = random.Random(0)
    titles = ["".join(letters.choices("абвгдежзиклмнопрст", k=150)) for _ in range(5000)]
    for number in range(5):
        (tmp_path / f"{number}.html").write_text("".join(map(page, titles[number::5])))
    window = "--context-window", 10**7
    with temporal_server(program("temporal")) as address:
        monkeypatch.setenv("TEMPORAL_ADDRESS", address)
        with running(*PROGRAM, "worker", *window) as worker:
            assert worker.stderr.readline().startswith("Working")
            events = cli(*ON_TEMPORAL, tmp_path, *window).json["result"]["events"]
        assert sorted(event["title"] for event in events) == sorted(titles)

        monkeypatch.setattr(
            temporal, "SECONDS_FOR_A_WORKER", 3
        )  # The worker has only just stopped.
        assert "Temporal has no worker" in cli(*ON_TEMPORAL, code=1).json["error"]


@pytest.mark.slow
def test_a_run_ends_when_its_last_worker_dies(cli, monkeypatch):
    from strands_patterns.recipes import temporal

    monkeypatch.setattr(temporal, "SECONDS_FOR_A_WORKER", 5)
    with temporal_server(program("temporal")) as address:
        monkeypatch.setenv("TEMPORAL_ADDRESS", address)
        with running(*PROGRAM, "worker") as worker, http_server(lambda _: worker.kill()) as web:
            assert worker.stderr.readline().startswith("Working")
            assert "Temporal has no worker" in cli(*ON_TEMPORAL, web, code=1).json["error"]


LARGE_ARGUMENT = """
import asyncio, sys
from strands_patterns.recipes.temporal import Keep, connect

async def main():
    client = await connect(sys.argv[1])
    await client.start_workflow(Keep.run, b"x" * 900_000, id="large", task_queue="none")
    await asyncio.sleep(1)  # Logs are passed on in batches.

asyncio.run(main())
"""


@pytest.mark.slow
def test_temporals_own_warnings_stay_out_of_the_results():
    with temporal_server(program("temporal")) as address:
        done = run(sys.executable, "-c", LARGE_ARGUMENT, address)
    assert done.stdout == "" and "TMPRL1103" in done.stderr
