"""The requests that real providers refuse, so that the offline model refuses them too."""

import re
from collections.abc import Iterator, Sequence

from .request import Json, Request, attachments_in, notes_on

_TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_DOCUMENT_NAME = re.compile(r"[\w\s()\[\]-]{1,200}")
_ATTACHMENTS = {  # Allowed formats, maximum number in a message, and maximum size in MB.
    "image": ("png jpeg gif webp", 20, 3.75),
    "document": ("pdf csv doc docx xls xlsx html txt md", 5, 4.5),
    "video": ("mkv mov mp4 webm flv mpeg mpg wmv three_gp", 20, 25),
}
# Where the provider is not known, the rules of all of them apply.
_USER_FIRST_AND_LAST = (None, "bedrock", "anthropic", "gemini")
_CHECKS_REASONING = (None, "bedrock", "anthropic")
_NEVER_FROM = {"user": ("toolUse", "reasoningContent"), "assistant": ("toolResult",)}
_MOST_TOOL_CALLS = {"openai": 128, "openai_responses": 128}


def objections(request: Request) -> Iterator[str]:
    """Yield each reason why the request's provider would reject it."""
    messages, notes = request.messages, notes_on(request)
    known, used = notes.pop("ids", (0, set()))
    for spec in () if known else request.tool_specs:
        if not _TOOL_NAME.fullmatch(spec["name"]):
            yield f"the tool name {spec['name']!r} does not match {_TOOL_NAME.pattern}"
        if not spec["description"].strip():
            yield f"the tool {spec['name']!r} has no description"
    is_strict = request.provider in _USER_FIRST_AND_LAST
    if not messages or (is_strict and messages[0]["role"] != "user"):
        yield "the conversation does not start with the user's message"
    elif is_strict and messages[-1]["role"] != "user":
        yield "the conversation ends with the assistant's message"

    is_bedrock = request.provider in (None, "bedrock")
    waiting = _ids(messages[known - 1], "toolUse") if known else []
    for number, message in enumerate(messages[known:], known + 1):
        blocks = message["content"]
        if not waiting and len(blocks) == 1 and "text" in blocks[0]:
            continue
        for kind in _misplaced(message, request.provider):
            yield f"message {number} has {kind}, which the {message['role']}'s messages cannot have"
        if is_bedrock and any(attachments_in(blocks)):
            yield from _attachment_objections(message, messages)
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


def _misplaced(message: Json, provider: str | None) -> Iterator[str]:
    """Yield the kinds of block in a message that belong to the other role."""
    for block in message["content"]:
        for kind in _NEVER_FROM.get(message["role"], ()):
            if kind in block and (kind != "reasoningContent" or provider in _CHECKS_REASONING):
                yield kind


def _attachment_objections(message: Json, messages: Sequence[Json]) -> Iterator[str]:
    """Yield each way in which the attachments break the rules of Bedrock's Converse API."""
    blocks = message["content"]
    attached = list(attachments_in(blocks))
    if message["role"] != "user":
        yield "only the user's messages can have a picture, a video or a document"
    if any("document" in b for b in blocks) and not any("text" in b for b in blocks):
        yield "a message with a document must also have text"
    for kind, attachment in attached:
        formats, most, megabytes = _ATTACHMENTS[kind]
        content = attachment.get("source", {}).get("bytes")
        if sum(other == kind for other, _ in attached) > most:
            yield f"a message has more than {most} {kind}s"
        if "format" in attachment and attachment["format"] not in formats.split():
            yield f"the format of the {kind} is {attachment['format']!r}, and not one of: {formats}"
        if isinstance(content, bytes) and not 0 < len(content) <= megabytes * 2**20:
            yield f"the {kind} is empty, or larger than {megabytes} MB"
    every = (one for earlier in messages for one in attachments_in(earlier["content"]))
    names = [attachment.get("name") or "" for kind, attachment in every if kind == "document"]
    for name in names:
        if not _DOCUMENT_NAME.fullmatch(name) or re.search(r"\s\s", name):
            yield (
                f"the name {name!r} of a document is invalid. "
                "Use only letters, digits, single spaces and -()[]"
            )
        if names.count(name) > 1:
            yield f"two documents are named {name!r}"


def _ids(message: Json, kind: str) -> list[str]:
    return [block[kind]["toolUseId"] for block in message["content"] if kind in block]
