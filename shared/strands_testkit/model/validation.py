"""The requests that real providers refuse, so that the offline model refuses them too."""

import re
from collections.abc import Iterator

from .request import Json, Request, notes_on

_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
# Where the provider is not known, the rules of all of them apply.
_USER_FIRST_AND_LAST = (None, "bedrock", "anthropic", "gemini")
_MOST_TOOL_CALLS = {"openai": 128, "openai_responses": 128}


def objections(request: Request) -> Iterator[str]:
    messages, notes = request.messages, notes_on(request)
    known, used = notes.pop("ids", (0, set()))
    for spec in () if known else request.tool_specs:
        if not _TOOL_NAME.fullmatch(spec["name"]):
            yield f"the tool name {spec['name']!r} does not match {_TOOL_NAME.pattern}"
        if not spec["description"].strip():
            yield f"the tool {spec['name']!r} has no description"
    is_picky = request.provider in _USER_FIRST_AND_LAST
    if not messages or (is_picky and messages[0]["role"] != "user"):
        yield "the conversation does not start with the user"
    elif is_picky and messages[-1]["role"] != "user":
        yield "the conversation ends with the assistant"

    is_bedrock = request.provider in (None, "bedrock")
    waiting = _ids(messages[known - 1], "toolUse") if known else []
    for number, message in enumerate(messages[known:], known + 1):
        blocks = message["content"]
        if not waiting and len(blocks) == 1 and "text" in blocks[0]:
            continue
        if message["role"] == "user" and is_bedrock and any(_documents(blocks)):
            names = [name for earlier in messages for name in _documents(earlier["content"])]
            if len(set(names)) < len(names):
                yield f"two documents are named {max(names, key=names.count)!r}"
        if (answered := _ids(message, "toolResult")) != waiting:
            if missing := set(waiting) - set(answered):
                yield f"message {number} has no result for tool use {min(missing)!r}"
            if stray := set(answered) - set(waiting):
                yield f"message {number} has a result for {min(stray)!r} with no tool use before it"
            if len(set(answered)) < len(answered):
                yield f"message {number} repeats a tool-use id"
        if blocks[1:] and any("toolResult" not in block for block in blocks[: len(answered)]):
            yield f"the tool results do not come first in message {number}"
        if waiting := _ids(message, "toolUse"):
            if len(set(waiting) - used) < len(waiting):
                yield f"message {number} repeats a tool-use id"
            if len(waiting) > (most := _MOST_TOOL_CALLS.get(request.provider or "", len(waiting))):
                yield f"message {number} has more than {most} tool calls"
            used.update(waiting)
    notes["ids"] = len(messages), used


def _documents(blocks: list[Json]) -> Iterator[str]:
    for block in blocks:
        if "document" in block:
            yield block["document"].get("name") or "no name"
        elif "toolResult" in block:
            yield from _documents(block["toolResult"]["content"])


def _ids(message: Json, kind: str) -> list[str]:
    return [block[kind]["toolUseId"] for block in message["content"] if kind in block]
