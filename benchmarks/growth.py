"""CPU time for ten times the turns, the items, the venues and the traces, start-up aside."""

import gc
import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any
from unittest.mock import patch

from targets import finish, interleaved, target

from strands_patterns.lab.catalog import PATTERNS, Settings
from strands_patterns.lab.engine.budget import _Metered
from strands_patterns.lab.engine.inputs import one_job
from strands_patterns.lab.engine.runner import execute
from strands_scenarios.events.calendar import Calendar, Event, merge
from strands_testkit import Runs
from support.processes import ROOT

TASK = """
from strands_patterns import Role, Turn
from strands_scenarios.oncall.task import error_rate
from strands_testkit import call

def rate(n):
    return call("error_rate", service=f"s-{n}").returns(f"{n}.5%")

ROLES = [Role("watcher", "You watch services.", tools=[error_rate])]
CASES = {}
for size in (10, 100):
    CASES[f"turns-{size}"] = [Turn(f"And s-{n}?", rate(n), f"{n}.5%") for n in range(size)]
    names = " ".join(f"s-{n}" for n in range(size))
    CASES[f"items-{size}"] = Turn(f"Check {names}", [rate(n) for n in range(size)], "Done.")
"""


mean_request: dict[tuple[str, int], float] = {}
in_all: dict[tuple[str, int], float] = {}
in_our_model: dict[tuple[str, int], float] = {}


def cpu(work: Callable[[int], object], size: int) -> float:
    gc.collect()
    start = time.process_time()
    work(size)
    return time.process_time() - start


def tenfold(work: Callable[[int], object], size: int, rounds: int = 3) -> float:
    took = interleaved(rounds, small=partial(cpu, work, size), large=partial(cpu, work, 10 * size))
    return took["large"] / took["small"]


def compare(kind: str, size: int) -> None:
    job = one_job(str(folder / "task.py"), [f"{kind}-{size}"])
    reply_to, in_our_model[kind, size] = _Metered.reply_to, 0

    async def timed(*given: Any, **options: Any) -> Any:
        in_our_model[kind, size] -= time.process_time()
        reply = await reply_to(*given, **options)  # Offline, nothing else runs meanwhile.
        in_our_model[kind, size] += time.process_time()
        return reply

    start = time.process_time()
    with patch.object(_Metered, "reply_to", timed):
        runs = [execute(job, pattern, Settings()) for pattern in PATTERNS]
    in_all[kind, size] = time.process_time() - start
    assert all(run.correct for run in runs)
    mean_request[kind, size] = mean(charge.input for run in runs for charge in run.charges)


def venues(count: int) -> None:
    events = [Event(title="A", start="2027-03-12", source="a", venue=f"{n}") for n in range(count)]
    assert len(merge([Calendar(events=events)]).events) == count


def traces(count: int) -> None:
    runs = Runs(folder / f"{count}.traces")
    assert runs.tally(lambda trace: trace.assert_budget(calls=2)).held == count


def memory(count: int) -> int:
    """The peak of Python's own. The spans wait in SQLite, whose cache has a fixed size."""
    gc.collect()
    tracemalloc.start()
    traces(count)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


with tempfile.TemporaryDirectory() as name:
    (folder := Path(name)).joinpath("task.py").write_text(TASK)
    # Each turn sends the whole conversation again, and the SDK copies all of it for each call.
    ratio = tenfold(partial(compare, "turns"), 10, 1)
    ours = in_our_model["turns", 100] / in_our_model["turns", 10]
    share = in_our_model["turns", 100] / in_all["turns", 100]
    longer = mean_request["turns", 100] / mean_request["turns", 10]
    print(f"CPU, 100 turns / 10: {ratio:.2f}, for requests {longer:.2f} times as long")
    print(f"of which the offline model and the trace: {ours:.2f}, and {share:.0%} of the whole")
    target("CPU, 100 turns / 10, for requests of one length", ratio / longer, at_most=15)
    target("CPU, 100 items / 10", tenfold(partial(compare, "items"), 10, 1), at_most=15)
    target("CPU, 5,000 venues / 500", tenfold(venues, 500, 15), at_most=15)

    subprocess.run([sys.executable, ROOT / "tests/support/traced_app.py", folder], check=True)
    one = (folder / "throttled.jsonl").read_text()
    span = json.loads(one.splitlines()[0])["resourceSpans"][0]["scopeSpans"][0]["spans"][0]
    for count in (1000, 10_000):
        with (folder / f"{count}.traces").open("w") as file:
            file.writelines(one.replace(span["traceId"], f"{n:032x}") for n in range(count))
    target("CPU, 10,000 traces / 1,000", tenfold(traces, 1000, 1), at_most=12)
    target("memory, 10,000 traces / 1,000", memory(10_000) / memory(1000), at_most=1.5)
finish()
