"""5,000 pages with 50,000 Russian events on Temporal's dev server. One of two workers is killed."""

import json
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from support.processes import PROGRAM, program, run, running, temporal_server

PAGES, EVENTS_EACH = 5000, 10
LIMITS = "--context-window", 20_000_000


def page(number: int) -> str:
    events = [
        {"@type": "Event", "name": f"Весенний концерт {number}-{n}", "startDate": "2027-03-12"}
        for n in range(EVENTS_EACH)
    ]
    return f'<script type="application/ld+json">{json.dumps(events)}</script>'


with ExitStack() as stack:
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    for number in range(PAGES):
        Path(folder, f"{number}.html").write_text(page(number))
    env = {"TEMPORAL_ADDRESS": stack.enter_context(temporal_server(program("temporal")))}
    worker = *PROGRAM, "worker", *LIMITS
    doomed, _ = (stack.enter_context(running(*worker, env=env, stderr=None)) for _ in range(2))
    threading.Timer(30, doomed.kill).start()
    results, seconds = [], []
    for engine in ("temporal", "local"):
        start = time.perf_counter()
        words = "run", "workflow", folder, "--engine", engine, "--format", "json", *LIMITS
        results.append(json.loads(run(*PROGRAM, *words, env=env).stdout)["result"])
        seconds.append(time.perf_counter() - start)

assert seconds[0] > 30, "The run was over before the worker was killed."
assert results[0] == results[1] and len(results[0]["events"]) == PAGES * EVENTS_EACH
print(f"{PAGES * EVENTS_EACH:,} events with a worker killed, the same on both engines")
print(f"time, Temporal / in process: {seconds[0] / seconds[1]:.2f}")
