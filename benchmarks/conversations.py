"""Stored conversations, fifty at once: do they stay apart, and is memory given back?"""

import asyncio
import gc
import tempfile
from pathlib import Path

import psutil
from targets import finish, target

from strands_patterns.lab.catalog import PATTERNS
from support.cash_desk import CashDesk

AT_ONCE, ROUNDS = 50, 6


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


for pattern in PATTERNS:
    with tempfile.TemporaryDirectory() as folder:
        sizes = asyncio.run(memory_after_each_round(CashDesk(pattern, Path(folder), traced=False)))
    target(f"{pattern}, memory after 300 conversations / 100", sizes[-1] / sizes[1], at_most=1.05)
finish()
