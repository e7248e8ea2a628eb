"""Stored conversations, 100 at once: do they stay apart, and is memory given back?"""

import asyncio
import gc
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
from targets import finish, target

from strands_lab.catalog import PATTERNS
from support.cash_desk import CashDesk

AT_ONCE, ROUNDS = 100, 4


async def memory_after_each_round(desk: CashDesk) -> list[int]:
    sizes = []
    for number in range(ROUNDS):
        orders = [f"A-{number * AT_ONCE + n}" for n in range(AT_ONCE)]
        replies = await asyncio.gather(*(desk.send(f"Pay {o}.", conversation=o) for o in orders))
        assert replies == [f"Done: Paid {order}." for order in orders]
        await asyncio.sleep(0.1)
        gc.collect()
        sizes.append(psutil.Process().memory_info().rss)
    return sizes


def measure(pattern: str) -> tuple[list[int], float]:
    """Those sizes, and the whole process's peak in MB."""
    with tempfile.TemporaryDirectory() as folder:
        sizes = asyncio.run(memory_after_each_round(CashDesk(pattern, Path(folder), traced=False)))
    return sizes, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name, (sizes, peak) in zip(PATTERNS, pool.map(measure, PATTERNS), strict=True):
            target(f"{name}, memory after 400 / 200", sizes[-1] / sizes[1], at_most=1.05)
            target(f"{name}, peak memory / 150 MB", peak / 150, at_most=1)
    finish()
