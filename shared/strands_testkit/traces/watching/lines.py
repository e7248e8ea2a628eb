"""A line or two of plain text for each entry of the record."""

import textwrap
from collections.abc import Sequence

from ...matching import with_letters
from ..calls import ModelCall
from ..record.entries import CODE, USER, Entry, Kind, Party
from ..record.recorder import Record
from ..scrubbing import scrubbed

MARKS = {Kind.APPROVAL: "APPROVAL ", Kind.BLOCKED: "BLOCKED ", Kind.FAILED: "FAILED "}
_PREFIXES = MARKS | {
    Kind.HAND_OFF: "hands off: ",
    Kind.SHARED: "shared context: ",
    Kind.REMINDER: "adds: ",
    Kind.HISTORY: "in its history: ",
    Kind.SETUP: "in its system prompt: ",
    Kind.UNHEARD: "no agent was shown this answer: ",
}
_ROUTINE = {Kind.SETUP: "its system prompt and tools", Kind.HISTORY: "earlier messages"}
WITH_THE_TASK = " (+ the task)"
_MOST_LINES = 60


def cut(text: str, most: int) -> str:
    """Shorten a text to one line of `most` characters, with no secrets or control characters."""
    words = " ".join(with_letters(scrubbed(text)[: 8 * most]).split())
    if not words.isprintable():
        words = "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in words)
    return words if len(words) <= most and len(text) <= 8 * most else f"{words[: most - 3]}..."


def name_of(party: Party) -> str:
    """Return a party's name. An agent called "user" or "code" is marked, to avoid confusion."""
    is_taken = party.role in ("agent", "node") and party.name in (USER.name, CODE.name)
    return f"{party.name} ({party.role})" if is_taken else party.name


def names(entry: Entry) -> list[str]:
    """Return the sender's and the receiver's names, numbered where agents share a name."""
    ends = entry.sender, entry.receiver
    return [cut(name_of(end), 40) + (f" #{end.number}" if end.number > 1 else "") for end in ends]


def label(entry: Entry, most: int) -> str:
    if entry.is_routine and entry.kind in _ROUTINE:
        return _ROUTINE[entry.kind]
    start = "[conditional] " * entry.is_conditional + _PREFIXES.get(entry.kind, "")
    start += "in part: " * entry.is_partial
    if entry.result:
        call = start + cut(entry.text, most // 2)
        return f"{call} = {cut(entry.result, max(most - len(call) - 3, 10))}"
    end = WITH_THE_TASK * entry.has_the_task
    return start + cut(entry.text, max(most - len(start + end), 20)) + end


def lines_of(entry: Entry, width: int = 100) -> list[str]:
    if entry.is_routine:
        return []
    sender, receiver = names(entry)
    start = f"  {sender}: " if entry.sender == entry.receiver else f"{sender} -> {receiver}: "
    start = "  " if entry.sender is entry.receiver is CODE else start
    text = start + label(entry, max(2 * width - len(start) - 30, 40))
    return textwrap.wrap(text, width, subsequent_indent="      ", max_lines=2, placeholder="...")


def story_of(calls: Sequence[ModelCall]) -> str:
    """Return each agent's tools, the run's events and the totals. A long run loses its middle."""
    lines = [line for entry in Record.of(calls).entries for line in lines_of(entry)]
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
