"""Runs one wiring file on the offline model. This is all that a pattern's `__main__` does."""

import asyncio
import sys
from collections.abc import Awaitable, Callable

from strands_team import Refused
from strands_testkit import OfflineModel

from . import BadInput, ModelFor, RunFailed
from .events.calendar import Calendar
from .events.policies import POLICIES
from .events.sample import sample_pages
from .events.tools import Pages


def main(run: Callable[[Pages, ModelFor], Awaitable[Calendar]]) -> None:
    """Print the calendar of the pages named on the command line, or of the sample."""
    if {"-h", "--help"} & set(sys.argv):
        print("Arguments: URLs, HTML files or folders of them. With none, the sample pages.")
        return

    async def solve() -> Calendar:
        pages = Pages.from_inputs(sys.argv[1:]) if sys.argv[1:] else sample_pages()
        return await run(pages, lambda role: OfflineModel(POLICIES[role]))

    try:
        print(asyncio.run(solve()).model_dump_json(indent=2, ensure_ascii=True))
    except (BadInput, RunFailed, Refused) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, BadInput) else 1)
