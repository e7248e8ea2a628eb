"""Score extraction on a folder of saved pages: python benchmarks/corpus.py FOLDER

The folder has an expected.jsonl, with a line for each page: its `file`, its `kind` and its
`events`. A page is right when its (title, start) pairs are the expected ones. Pages of the kinds
`prose` and `none` must give no event, and other kinds of markup are not scored.
"""

import asyncio
import json
import sys
from datetime import datetime
from pathlib import Path

from strands_patterns.single.events import run
from strands_scenarios.events.policies import POLICIES
from strands_scenarios.events.tools import Pages
from strands_testkit import OfflineModel

GROUPS = {"json-ld": "markup", "microdata": "markup", "prose": "no markup", "none": "no markup"}


def pairs(events: list[dict[str, str]]) -> set[tuple[str, datetime]]:
    return {(event["title"], datetime.fromisoformat(event["start"])) for event in events}


async def main(folder: Path) -> None:
    scores: dict[str, list[bool]] = {"markup": [], "no markup": []}
    for line in (folder / "expected.jsonl").read_text(encoding="utf-8").splitlines():
        page = json.loads(line)
        if group := GROUPS.get(page["kind"]):
            pages = Pages([page["file"]], root=folder)
            calendar = await run(pages, lambda role: OfflineModel(POLICIES[role]))
            found = pairs(calendar.model_dump()["events"])
            expected = pairs(page["events"]) if group == "markup" else set()
            scores[group].append(found == expected)
            if found != expected:
                print(f"{page['file']}: missed {expected - found}, extra {found - expected}")
    for group, results in scores.items():
        print(f"pages with {group}: {sum(results)} of {len(results)} right")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    asyncio.run(main(Path(sys.argv[1])))
