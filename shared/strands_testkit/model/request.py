"""A request as the model receives it, with helpers for the policies that read it."""

import ast
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import Any, TypeVar

from ..sdk import wording
from .steps import HANDOFF

Json = dict[str, Any]
Notes = dict[object, tuple[int, Any]]
Reader = TypeVar("Reader")

TEXT_FORMATS = ("txt", "md", "csv", "html")
"""The formats of document whose text the kit can read."""
CHARACTERS_PER_TOKEN = 4
_TOKENS_PER_MESSAGE = 4
_TOKENS_PER_ATTACHMENT = 1000


@dataclass
class ToolUse:
    """One tool call and what came back. `result` is None while the tool has not answered."""

    name: str
    arguments: Json
    result: str | None = None
    ok: bool = False
    dropped: Sequence[str] = field(default=(), compare=False, repr=False)
    """The arguments that the tool does not accept. Strands drops these before it runs."""
    waited: bool = field(default=False, compare=False, repr=False)
    """Whether the call was interrupted for a person's approval."""

    @property
    def data(self) -> Any:
        """The result, parsed as JSON."""
        try:
            return json.loads(self.result or "null")
        except ValueError:
            with suppress(ValueError, SyntaxError):  # Older SDKs write a dict as Python does.
                return ast.literal_eval(self.result or "")
            raise

    def answer(self, result: Mapping[str, Any]) -> None:
        self.result = "\n".join(texts_of(result["content"]))
        self.ok = result.get("status") != "error"


@dataclass(frozen=True)
class Request:
    """Everything that a model is sent in one call. A policy receives one of these.

    `messages`, `tool_specs` and `tool_choice` are in Strands' own formats.
    """

    system_prompt: str = ""
    messages: Sequence[Json] = ()
    tool_specs: Sequence[Json] = ()
    tool_choice: Json | None = field(default=None)
    model_id: str | None = field(default=None, compare=False)
    """The id of the model that the application would have called."""
    settings: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """That model's configuration, such as its temperature."""
    provider: str | None = field(default=None, compare=False)
    """That model's module in `strands.models`, such as "bedrock" or "openai"."""

    @property
    def tools(self) -> list[str]:
        """The names of the tools on offer."""
        return [spec["name"] for spec in self.tool_specs]

    @property
    def output_tool(self) -> str | None:
        """The name of the structured-output tool, if one is on offer."""
        marked = (s for s in self.tool_specs if wording.OUTPUT_TOOL in s["description"])
        return next((spec["name"] for spec in marked), None)

    @property
    def other_agents(self) -> list[str]:
        """In a Swarm, the names that this agent can hand off to."""
        return wording.members_in(self.prompt) if HANDOFF in self.tools else []

    @property
    def inputs(self) -> dict[str, str]:
        """In a Graph, each parent's latest output, by its node's id."""
        found: dict[str, str] = {}
        for message in self.messages:
            if message["role"] == "user":
                found |= wording.outputs_in([block.get("text", "") for block in message["content"]])
        return found

    @property
    def prompt(self) -> str:
        """The text of the user's messages, without tool results."""
        blocks = (b for m in self.messages if m["role"] == "user" for b in m["content"])
        return "\n".join(block["text"] for block in blocks if "text" in block)

    def results(self, tool: str | None = None) -> list[ToolUse]:
        """Return the tool calls that have a result, oldest first: all, or those of one tool."""
        return [use for use in self._answered if tool in (None, use.name)]

    @cached_property
    def _answered(self) -> list[ToolUse]:
        waiting: dict[str, ToolUse] = {}
        return [use for message in self.messages for use in answered_by(message, waiting)]

    @cached_property
    def tokens(self) -> int:
        """The request's size, at four characters a token."""
        count, tokens = notes_on(self).get("tokens", (0, 0))
        if not count:
            specs = len("".join(map(to_json, self.tool_specs)))
            tokens = (len(self.system_prompt) + specs) // CHARACTERS_PER_TOKEN
        for message in self.messages[count:]:
            tokens += tokens_in(message["content"])
        notes_on(self)["tokens"] = len(self.messages), tokens
        return int(tokens)


def notes_on(request: Request) -> Notes:
    """Return the request's cache of derived values, each with the number of messages it covers.

    When a request extends an earlier one, the trace passes the earlier cache on. That way a long
    conversation is not read again from the start at every call.
    """
    notes: Notes = vars(request).setdefault("_notes", {})
    return notes


def unread(
    request: Request, kind: Callable[[Any], Reader], subject: Any
) -> tuple[Reader, Iterator[tuple[int, Json]]]:
    """Return the conversation's cached reader, and the numbered messages that it has not read.

    The reader is created as `kind(subject)` on first use.
    """
    notes = notes_on(request)
    count, reader = notes.get((kind, subject)) or (0, kind(subject))
    notes[kind, subject] = len(request.messages), reader
    return reader, enumerate(request.messages[count:], count)


def answered_by(message: Json, waiting: dict[str, ToolUse]) -> list[ToolUse]:
    """Return the tool calls whose results are in `message`, and remove them from `waiting`.

    Any new tool calls in the message are added to `waiting`.
    """
    for block in message["content"]:
        if use := block.get("toolUse"):
            waiting[use["toolUseId"]] = ToolUse(use["name"], use["input"])
        elif (result := block.get("toolResult")) and result["toolUseId"] in waiting:
            waiting[result["toolUseId"]].answer(result)
    return [waiting.pop(name) for name, use in list(waiting.items()) if use.result is not None]


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_stand_in)


def _stand_in(value: object) -> str:
    if isinstance(value, bytes):
        return f"<{len(value)} bytes, {blake2b(value, digest_size=8).hexdigest()}>"
    return str(value)


def digest(value: object) -> str:
    return blake2b(to_json(value).encode(errors="replace"), digest_size=12).hexdigest()


def uncited(blocks: Sequence[Json]) -> list[Json]:
    """Return the blocks with each citation replaced by a plain text block."""
    return [
        {"text": "".join(part["text"] for part in block["citationsContent"]["content"])}
        if "citationsContent" in block
        else block
        for block in blocks
    ]


def attachments_in(blocks: Sequence[Json]) -> Iterator[tuple[str, Json]]:
    """Yield each image, video and document with its kind, including those in tool results."""
    for block in blocks:
        yield from ((kind, block[kind]) for kind in ("image", "video", "document") if kind in block)
        yield from attachments_in(block["toolResult"]["content"] if "toolResult" in block else ())


def texts_of(blocks: Sequence[Json]) -> Iterator[str]:
    """Yield each content block as the text that a model reads."""
    for block in uncited(blocks):
        if "text" in block:
            yield block["text"]
        elif "json" in block:
            yield to_json(block["json"])
        elif use := block.get("toolUse"):
            yield f"{use['name']}({to_json(use['input'])})"
        elif result := block.get("toolResult"):
            yield from texts_of(result["content"])
        elif block.get("document", {}).get("format") in TEXT_FORMATS:
            content = block["document"]["source"].get("bytes", "")
            yield content.decode(errors="replace") if isinstance(content, bytes) else content
        elif "cachePoint" not in block:
            yield to_json(block)


def tokens_in(blocks: Sequence[Json]) -> int:
    characters = sum(map(len, texts_of(blocks)))
    attachments = sum(kind != "document" for kind, _ in attachments_in(blocks))
    return (
        _TOKENS_PER_MESSAGE
        + characters // CHARACTERS_PER_TOKEN
        + attachments * _TOKENS_PER_ATTACHMENT
    )
