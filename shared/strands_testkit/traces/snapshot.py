"""Renders a trace as stable text, with no ids or token counts, whichever agent finished first."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from ..model.request import Json, texts_of
from .calls import ModelCall
from .invocations import described


def render(calls: Sequence[ModelCall]) -> str:
    """Return one section for each conversation, sorted by agent and then by content."""
    continued = {call.previous for call in calls}
    conversations = []
    for last in (call for call in calls if call not in continued):
        turns = [last]
        while turns[-1].previous:
            turns.append(turns[-1].previous)
        lines = [f"== {last.agent}", *(line for call in turns[::-1] for line in _turn(call))]
        conversations.append("\n".join(lines))
    return "\n\n".join(sorted(conversations)) + "\n"


def _turn(call: ModelCall) -> Iterator[str]:
    for link in call.links(since=call.previous):
        if link.before is None:
            if link.value["system_prompt"]:
                yield _entry("system", link.value["system_prompt"])
            for spec in link.value["tools"]:
                arguments = ", ".join(spec["inputSchema"]["json"].get("properties", ()))
                yield _entry("tool", f"{spec['name']}({arguments}): {spec['description']}")
        elif not (link.own and call.previous):
            yield from _blocks(link.value["role"], link.value["content"])
    if call.reply:
        yield from _blocks("reply", call.reply.content)
    else:
        yield _entry("failed", described(call.error) if call.error else "it has no reply")


def _blocks(label: str, blocks: Sequence[Json]) -> Iterator[str]:
    for block in blocks:
        result = block.get("toolResult")
        kind = ("error" if result.get("status") == "error" else "result") if result else label
        yield _entry(kind, "\n".join(texts_of([block])))


def _entry(label: str, text: str) -> str:
    first, _, rest = text.strip().partition("\n")
    return f"{label}: {first}\n{indent(rest, '    ')}".rstrip()
