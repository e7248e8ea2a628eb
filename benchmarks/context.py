"""The largest request on 12 pages of 9 KB of text, against the baseline's."""

import tempfile
from pathlib import Path

from targets import finish, target

from strands_lab.catalog import Settings
from strands_lab.engine.runner import execute
from strands_lab.scenarios.events import EventsJob
from strands_scenarios.events.sample import generate_pages


def peak(pattern: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        run = execute(EventsJob(*generate_pages(Path(folder), 12, 9000)), pattern, Settings())
    assert run.correct, run.error
    return run.metrics.peak_context_tokens


for name in ("agents-as-tools", "workflow", "a2a"):
    target(f"peak context, {name} / single", peak(name) / peak("single"), at_most=0.33)
finish()
