"""A line or two of plain text for each thing that happens."""

import textwrap
from collections.abc import Sequence

from ..calls import ModelCall
from ..scrubbing import scrubbed
from .story import Happening, happenings

MARKS = {"approval": "APPROVAL", "blocked": "BLOCKED", "failed": "FAILED"}
_MOST_LINES = 60


def cut(text: str, most: int) -> str:
    """On one line, with nothing that could steer a terminal."""
    words = " ".join(scrubbed(text)[: 4 * most].split())
    plain = "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in words)
    return plain if len(plain) <= most and len(text) <= 4 * most else f"{plain[: most - 3]}..."


def names(one: Happening) -> list[str]:
    """Agents of one name that work in the same turn are numbered, from the second."""
    ends = zip((one.sender, one.receiver), one.numbers, strict=True)
    return [cut(name, 40) + (f" #{number}" if number > 1 else "") for name, number in ends]


def label(one: Happening, most: int) -> str:
    mark = f"{MARKS[one.kind]} " if one.kind in MARKS else ""
    mark = "hands off: " if one.kind == "hands off" else mark
    if not one.result:
        return mark + cut(one.text, most - len(mark))
    call = mark + cut(one.text, most // 2)
    return f"{call} = {cut(one.result, max(most - len(call) - 3, 10))}"


def lines_of(one: Happening, width: int = 100) -> list[str]:
    sender, receiver = names(one)
    start = f"  {sender}: " if sender == receiver else f"{sender} -> {receiver}: "
    text = start + label(one, max(2 * width - len(start) - 30, 40))
    return textwrap.wrap(text, width, subsequent_indent="      ", max_lines=2, placeholder="...")


def story_of(calls: Sequence[ModelCall]) -> str:
    """With each agent's tools, and the totals. The middle of a long run is left out."""
    lines = [line for one in happenings(calls) for line in lines_of(one)]
    if len(lines) > _MOST_LINES:
        half = _MOST_LINES // 2
        lines[half:-half] = [f"({len(lines) - 2 * half} lines are left out here)"]
    for agent, first in {call.agent: call for call in reversed(calls)}.items():
        tools = (f"{s['name']} ({cut(s['description'], 50)})" for s in first.request.tool_specs)
        lines.insert(0, cut(f"{agent} has {', '.join(tools) or 'no tool'}", 200))
    if largest := max(calls, key=lambda call: call.size, default=None):
        lines.append(
            f"{len(calls)} model call(s), {sum(call.size for call in calls):,} tokens in. "
            f"The largest request was {cut(largest.agent, 40)}'s, of {largest.size:,}."
        )
    return "\n".join(lines)
