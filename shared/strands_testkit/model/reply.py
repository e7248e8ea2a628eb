"""A model's reply, and its conversion to and from Strands' stream events."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .request import Json, to_json
from .steps import Chunked, Cited, ToolCall

_CHUNK = 200
_CITATION = {
    "title": "source",
    "sourceContent": [{"text": "A passage."}],
    "location": {"documentChar": {"documentIndex": 0, "start": 0, "end": 10}},
}


@dataclass(frozen=True)
class Reply:
    content: list[Json]
    stop_reason: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    steps: Mapping[str, ToolCall] = field(default_factory=dict, compare=False, repr=False)
    """For an offline reply, the step that produced each tool use, by tool-use id."""
    streamed: Sequence[Any] = field(default=(), compare=False, repr=False)
    """The original stream events, if there were any. They hold more than `content` does."""

    @property
    def tool_uses(self) -> list[Json]:
        return [block["toolUse"] for block in self.content if "toolUse" in block]

    def events(self, *, split: bool = False, thoughts: Sequence[str] = ()) -> Iterator[Any]:
        """Yield the reply as stream events. With `split`, even a short text comes in two pieces."""
        if self.streamed:
            yield from self.streamed
            return
        yield {"messageStart": {"role": "assistant"}}
        for thought in thoughts:
            yield _delta(reasoningContent={"text": str(thought)})
            yield _delta(reasoningContent={"signature": "offline"})
            yield {"contentBlockStop": {}}
        for block in self.content:
            if use := block.get("toolUse"):
                start = {"toolUse": {"toolUseId": use["toolUseId"], "name": use["name"]}}
                yield {"contentBlockStart": {"start": start}}
                yield _delta(toolUse={"input": to_json(use["input"])})
            else:
                text = block["text"]
                for piece in _pieces(text, split):
                    yield _delta(text=piece)
                yield from [_delta(citation=_CITATION)] if isinstance(text, Cited) else ()
            yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": self.stop_reason}}
        usage = {
            "inputTokens": self.input_tokens,
            "outputTokens": self.output_tokens,
            "totalTokens": self.input_tokens + self.output_tokens,
        }
        yield {"metadata": {"usage": usage, "metrics": {"latencyMs": 0}}}

    def reporting(self, usage: Mapping[str, int]) -> "Reply":
        """Return the same reply, with that usage in place of its own."""
        events, others = [], {"metrics": {"latencyMs": 0}}
        for event in self.events(split=True):
            if "metadata" in event:
                others |= event["metadata"]
            else:
                events.append(event)
        metadata = {"metadata": {**others, "usage": dict(usage)}}
        counted = Reply.from_events([metadata])
        said = replace(counted, content=self.content, stop_reason=self.stop_reason)
        return replace(said, steps=self.steps, streamed=[*events, metadata])

    @classmethod
    def from_events(cls, events: Iterable[Any]) -> "Reply":
        """Build a reply from any provider's stream events. Only text and tool calls are kept."""
        content: list[Json] = []
        use: Json = {}
        text = arguments = ""
        stop_reason, total, written, cached = "end_turn", 0, 0, [0, 0]
        for event in events:
            if "contentBlockStart" in event:
                use = event["contentBlockStart"].get("start", {}).get("toolUse") or {}
            elif "contentBlockDelta" in event:
                delta = event["contentBlockDelta"]["delta"]
                text += delta.get("text", "")
                arguments += delta.get("toolUse", {}).get("input", "")
            elif "contentBlockStop" in event:
                if use:
                    content.append(tool_use(use["toolUseId"], use["name"], _parse(arguments)))
                elif text:
                    content.append({"text": text})
                use, text, arguments = {}, "", ""
            elif "messageStop" in event:
                stop_reason = event["messageStop"]["stopReason"]
            elif usage := event.get("metadata", {}).get("usage"):
                # Providers differ on whether inputTokens counts cached input. The total does.
                written = usage.get("outputTokens", 0)
                total = usage.get("totalTokens", usage.get("inputTokens", 0) + written)
                cached = [usage.get(f"cache{kind}InputTokens") or 0 for kind in ("Read", "Write")]
        return cls(content, stop_reason, total - written, written, cached[0], cached[1])


def input_and_output_in(usage: Mapping[str, Any]) -> tuple[int, int]:
    """Return the input tokens, including cached ones, and the output tokens in a Strands `Usage`.

    Only the total always includes cached input, but Strands sets it to 0 if a model gives none.
    """
    written = int(usage.get("outputTokens") or 0)
    total = int(usage.get("totalTokens") or 0)
    return max(total - written, int(usage.get("inputTokens") or 0)), written


def tool_use(identifier: str, name: str, arguments: object) -> Json:
    return {"toolUse": {"toolUseId": identifier, "name": name, "input": arguments}}


def _pieces(text: str, split: bool) -> Sequence[str]:
    if isinstance(text, Chunked):
        return text.pieces
    size = min(_CHUNK, len(text) // 2 or 1) if split else _CHUNK
    return [text[at : at + size] for at in range(0, len(text), size)]


def _delta(**delta: object) -> Json:
    return {"contentBlockDelta": {"delta": delta}}


def _parse(arguments: str) -> Any:
    try:
        return json.loads(arguments)
    except ValueError:
        return {}  # What the SDK passes to the tool.
