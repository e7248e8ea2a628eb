"""Counts a request's tokens much as OpenAI or Anthropic would, with no tokenizer to download.

"Counts against bills" in docs/results.md has the method and the errors.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from strands_testkit.model.request import Json, texts_of, tokens_in
from strands_testkit.model.schemas import schema_of

_PIECES = {  # A tokenizer cuts a text into such pieces first. Most of them are then one token.
    re.compile(r"[A-Z]?[a-z]{1,9}|[A-Z]{1,3}"): 0.97,
    re.compile(r"[0-9]{1,3}| (?=[0-9])"): 1.2,
    re.compile(r"[!-/:-@\[-`{-~]{1,3}\n*|\n+|  +"): 0.9,
    re.compile(r"[\x80-\u2e7f]{1,3}|[^\x00-\u2e7f]"): 0.76,
}
_PER_MESSAGE = 4


@lru_cache(maxsize=1024)
def _pieces(text: str) -> float:
    return sum(weight * pattern.subn("", text)[1] for pattern, weight in _PIECES.items())


@dataclass(frozen=True)
class Counting:
    provider: str
    per_piece: float
    per_call: int
    per_argument: int
    tool_prompt: int
    """What the provider adds to a request that has tools."""
    shows_schemas: bool
    """Whether the model is shown each tool's JSON schema, or a shorter signature."""

    def setup(self, system_prompt: str, tools: Sequence[Json]) -> int:
        shown = "".join(map(_as_json if self.shows_schemas else _as_signature, tools))
        return round(
            self.per_piece * _pieces(system_prompt + shown) + self.tool_prompt * bool(tools)
        )

    def message(self, content: Sequence[Json]) -> int:
        return round(_PER_MESSAGE + sum(map(self._block, content)))

    def _block(self, block: Json) -> float:
        if use := block.get("toolUse"):
            text = f"{use['name']} {json.dumps(use['input'], ensure_ascii=False, default=str)}"
            arguments = len(use["input"]) if isinstance(use["input"], dict) else 0
            return self.per_piece * _pieces(text) + self.per_call + self.per_argument * arguments
        if result := block.get("toolResult"):
            return sum(map(self._block, result["content"]))
        if block.keys() & {"text", "json"}:
            return self.per_piece * sum(map(_pieces, texts_of([block])))
        return tokens_in([block]) - _PER_MESSAGE  # A picture or a document.


OPENAI = Counting("OpenAI", 1, 2, 0, 12, shows_schemas=False)
ANTHROPIC = Counting("Anthropic", 1.15, 30, 12, 346, shows_schemas=True)

# Claude's tokenizer changed with Opus 4.7, and we have no bills from after that.
_MODELS = {
    r"^(ft:)?(chat)?gpt-(4o|4\.\d|5|oss)|^o\d": OPENAI,
    r"claude-(3|(haiku|sonnet|opus)-4(?!-[7-9]))": ANTHROPIC,
}


def counting_for(model: str) -> Counting | None:
    return next((counting for names, counting in _MODELS.items() if re.search(names, model)), None)


def _as_json(spec: Json) -> str:
    tool = {"name": spec["name"], "description": spec["description"], "parameters": schema_of(spec)}
    return json.dumps(tool, ensure_ascii=False, default=str)


def _as_signature(spec: Json) -> str:
    schema = schema_of(spec)
    arguments = _as_type(schema, schema.get("$defs", {}))
    return f"// {spec['description']}\ntype {spec['name']} = (_: {arguments}) => any;\n\n"


def _as_type(schema: Any, definitions: Json) -> str:
    if not isinstance(schema, dict):
        return "any"
    if name := str(schema.get("$ref", "")).rpartition("/")[2]:
        others = {key: value for key, value in definitions.items() if key != name}
        return _as_type(definitions.get(name), others)
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(_as_type(choice, definitions) for choice in choices)
    if "items" in schema:
        return _as_type(schema["items"], definitions) + "[]"
    lines = []
    for key, field in schema.get("properties", {}).items():
        notes = field if isinstance(field, dict) else {}
        lines += [f"// {notes[note]}" for note in ("title", "description") if note in notes]
        lines.append(f"{key}: {_as_type(field, definitions)},")
    return "\n".join(["{", *lines, "}"]) if lines else str(schema.get("type", "any"))
