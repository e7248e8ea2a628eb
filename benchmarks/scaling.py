"""How CPU time and memory grow from 100 to 1,000 pages, start-up aside."""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from targets import finish, target

from strands_lab.catalog import PATTERNS, Settings
from strands_lab.engine.runner import execute
from strands_lab.scenarios.events import EventsJob
from strands_scenarios.events.sample import generate_pages


def growth(pattern: str, pages: int) -> tuple[float, int]:
    """CPU seconds and the rise in peak memory, after a one-page run has done the imports."""
    for count in (1, pages):
        with tempfile.TemporaryDirectory() as folder:
            job = EventsJob(*generate_pages(Path(folder), count, 9000))
            cpu, memory = time.process_time(), peak_memory()
            run = execute(job, pattern, Settings(context_window=4_000_000))
            assert run.correct, run.error
    return time.process_time() - cpu, peak_memory() - memory


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name in PATTERNS:
            small, large = (pool.submit(growth, name, pages).result() for pages in (100, 1000))
            target(f"{name}, CPU at 1,000 pages / 100", large[0] / small[0], at_most=15)
            target(f"{name}, memory at 1,000 pages / 100", large[1] / small[1], at_most=15)
    finish()
