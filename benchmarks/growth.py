"""CPU time for ten times the turns, the items, the venues and the traces, start-up aside."""

import gc
import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any
from unittest.mock import patch

from click.testing import CliRunner
from targets import figure, finish, interleaved, target

from strands_lab.catalog import PATTERNS, WITH_EACH, Settings
from strands_lab.cli import main
from strands_lab.engine.inputs import one_job
from strands_lab.engine.runner import execute
from strands_lab.task.simulation.judge import Judge
from strands_scenarios.events.calendar import Calendar, Event, merge
from strands_testkit import OfflineModel, Runs, Trace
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
EACH = """
ROLES[0].each = lambda reports: reports["user"].split()[1:]
CASES = {}
for size in (20, 200):
    names = " ".join(f"s-{n}" for n in range(size))
    CASES[f"items-{size}"] = Turn(f"Check {names}", [rate(n) for n in range(size)], "Done.")
"""


mean_request: dict[tuple[str, int], float] = {}
parts: dict[tuple[str, int], list[Counter[str]]] = defaultdict(list)


def cpu(work: Callable[[int], object], size: int) -> float:
    gc.collect()
    start = time.process_time()
    work(size)
    return time.process_time() - start


def tenfold(work: Callable[[int], object], size: int, rounds: int = 3) -> float:
    took = interleaved(rounds, small=partial(cpu, work, size), large=partial(cpu, work, 10 * size))
    return took["large"] / took["small"]


def compare(kind: str, size: int) -> None:
    job, spent = one_job(str(folder / "task.py"), [f"{kind}-{size}"]), Counter[str]()
    reply_to, start, judge = OfflineModel.reply_to, Trace._start, Judge.mistake

    @contextmanager
    def timing(part: str) -> Iterator[None]:
        began = time.process_time()
        yield
        spent[part] += time.process_time() - began

    async def timed(*given: Any, **options: Any) -> Any:
        with timing("model"):  # Offline, nothing else runs meanwhile.
            return await reply_to(*given, **options)

    with (
        patch.object(OfflineModel, "reply_to", timed),
        patch.object(Judge, "mistake", timing("model")(judge)),
        patch.object(Trace, "_start", timing("trace")(start)),
        timing("all"),
    ):
        runs = [execute(job, pattern, Settings()) for pattern in PATTERNS]
    assert all(run.correct for run in runs)
    parts[kind, size].append(spent)
    mean_request[kind, size] = mean(charge.input for run in runs for charge in run.charges)


def each(size: int) -> None:
    job = one_job(str(folder / "each.py"), [f"items-{size}"])
    assert all(execute(job, pattern, Settings()).correct for pattern in WITH_EACH)


def long_log(turns: int) -> None:
    messages = [
        {"role": role, "content": f"{words} order A-{n}."}
        for n in range(turns)
        for role, words in (("user", "Where is"), ("assistant", "We have shipped"))
    ]
    (file := folder / "log.json").write_text(json.dumps({"messages": messages}))
    for command in ("view", "draft"):
        assert CliRunner().invoke(main, [command, str(file)]).exit_code == 0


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
    (folder / "each.py").write_text(TASK + EACH)
    # Each turn sends the whole conversation again, and the SDK copies all of it for each call.
    ratio = tenfold(partial(compare, "turns"), 10)
    short, long = (sum(parts["turns", size][1:], Counter[str]()) for size in (10, 100))
    longer = mean_request["turns", 100] / mean_request["turns", 10]
    print(f"CPU, 100 turns / 10: {ratio:.2f}, for requests {longer:.2f} times as long")
    target("of which the offline model and the judge", long["model"] / short["model"], at_most=15)
    share = long["trace"] / long["all"]
    figure(f"of which the trace ({share:.0%} of 100 turns)", long["trace"] / short["trace"])
    target("CPU, 100 turns / 10, for requests of one length", ratio / longer, at_most=15)
    target("CPU, 100 items / 10", tenfold(partial(compare, "items"), 10, 1), at_most=15)
    target("CPU, 200 items with `each` / 20", tenfold(each, 20, 1), at_most=15)
    target("CPU of view and draft, 2,000 turns / 200", tenfold(long_log, 200, 1), at_most=15)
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
