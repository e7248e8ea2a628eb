"""3,000 pages through Temporal's dev server with two workers, against the same run in process."""

import json
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from strands_scenarios.events.sample import generate_pages
from support.processes import PROGRAM, program, run, running, temporal_server

WINDOW = "--context-window", 2_000_000

with ExitStack() as stack:
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    generate_pages(Path(folder), 3000, 9000)
    env = {"TEMPORAL_ADDRESS": stack.enter_context(temporal_server(program("temporal")))}
    for _ in range(2):
        stack.enter_context(running(*PROGRAM, "worker", *WINDOW, env=env, stderr=None))
    results, seconds = [], []
    for engine in ("temporal", "local"):
        start = time.perf_counter()
        words = "run", "workflow", folder, "--engine", engine, "--format", "json", *WINDOW
        results.append(json.loads(run(*PROGRAM, *words, env=env).stdout)["result"])
        seconds.append(time.perf_counter() - start)

assert results[0] == results[1]
print(f"{len(results[0]['events']):,} events, the same on both engines, in {seconds[0]:.0f} s")
print(f"time, Temporal / in process: {seconds[0] / seconds[1]:.2f}")
