"""How the CPU of `view` and `draft` grows with a run's turns, its items and a loop's iterations,
and how much of it the findings take."""

import asyncio
import contextlib
import gc
import io
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

from strands import Agent, tool
from targets import finish, interleaved, target

from strands_lab.cli import main
from strands_lab.profiler.profile import Profiler
from strands_testkit import OfflineModel, Request, Trace, call
from strands_testkit.model.models import Policy

WINDOW = 10**9
SHARED_RUNS = Path(__file__).parents[2] / "shared/runs"
"""Real runs, which are measured too if they are there."""


def agent(trace: Trace, name: str, policy: Policy, **options: object) -> Agent:
    model = trace.wrap(name, OfflineModel(policy, context_window=WINDOW))
    return Agent(model, name=name, callback_handler=None, context_manager=False, **options)


def last_text(request: Request) -> str:
    return str(request.messages[-1]["content"][-1].get("text", ""))


def lead(trace: Trace, policy: Policy) -> Agent:
    def look_up(request: Request) -> str:
        order = last_text(request)
        return f"We have sent the parcel for {order}. Its tracking number is TRK-{order[4:]}."

    @tool
    async def ask_clerk(order: str) -> str:
        """Ask about one order."""
        return str(await agent(trace, "clerk", look_up).invoke_async(order))

    return agent(trace, "lead", policy, tools=[ask_clerk])


async def turns(trace: Trace, count: int) -> None:
    desk = lead(trace, lambda r: call("ask_clerk", order=last_text(r)) if last_text(r) else "Sent.")
    for number in range(count):
        await desk.invoke_async(f"ORD-{number}")


async def items(trace: Trace, count: int) -> None:
    asks = [call("ask_clerk", order=f"ORD-{number}") for number in range(count)]
    await lead(trace, lambda r: asks if last_text(r) else "All are sent.").invoke_async("Check.")


async def iterations(trace: Trace, count: int) -> None:
    text = "Write about the harbour."
    for number in range(count):
        for name in ("writer", "critic"):
            words = f"This is what the {name} has to say in round R-{number}. It goes on."
            text = str(await agent(trace, name, lambda _, w=words: w).invoke_async(text))


def recording(folder: str, app: Callable[..., object], size: int) -> str:
    trace, path = Trace(), Path(folder, f"{app.__name__}-{size}.json")
    with trace.tracking():
        asyncio.run(app(trace, size))
    trace.save(path)
    return str(path)


def cpu(*words: str) -> float:
    gc.collect()
    start = time.process_time()
    output = io.TextIOWrapper(io.BytesIO())
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        main(list(words), standalone_mode=False)
    return time.process_time() - start


def check_the_findings(what: str, path: str) -> None:
    def without() -> float:
        with patch.object(Profiler, "add", lambda *_: None):
            return cpu("view", path)

    times = interleaved(3, whole=partial(cpu, "view", path), without=without)
    target(
        f"CPU of view / without findings, {what}", times["whole"] / times["without"], at_most=1.25
    )


with tempfile.TemporaryDirectory() as folder:
    commands = {
        "view": ("view",),
        "view --find": ("view", "--find", "trk-7"),
        "view --watch": ("view", "--watch"),
        "view --report": ("view", "--find", "trk-7", "--report", f"{folder}/page.html"),
        "draft": ("draft",),
    }
    for app in (turns, items, iterations):
        small, large = (recording(folder, app, size) for size in (50, 500))
        for name, words in commands.items():
            times = interleaved(
                1, small=partial(cpu, *words, small), large=partial(cpu, *words, large)
            )
            what = f"CPU of {name}, 500 {app.__name__} / 50"
            target(what, times["large"] / times["small"], at_most=15)
        check_the_findings(f"500 {app.__name__}", large)
    for name, (app, size) in {"lead": (turns, 4), "pipeline": (iterations, 2)}.items():
        (many := Path(folder, name)).mkdir()
        one = recording(folder, app, size)
        for number in range(1000):
            shutil.copy(one, many / f"{number}.json")
        check_the_findings(f"a folder of 1,000 runs of a {name}", str(many))
    for file in sorted(SHARED_RUNS.glob("*.jsonl")):
        check_the_findings(file.name, str(file))
finish()
