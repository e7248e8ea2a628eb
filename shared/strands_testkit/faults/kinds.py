"""Lists the kinds of fault, and finds where each can apply in a clean run (one with no faults)."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..model.request import Json, Request, digest, texts_of, to_json
from ..model.schemas import example, schema_of
from ..model.steps import HANDOFF, ToolCall
from ..traces.calls import ModelCall
from ..traces.trace import Trace

Content = list[Json]

KINDS = {
    "skipped-step": "the model skips this tool call, and continues as if it had run",
    "invented-argument": "the model makes up the call's first string argument",
    "malformed-arguments": "the model sends arguments that do not fit the tool's schema",
    "duplicated-call": "the model makes the same tool call twice in one reply",
    "stopped-early": "the model says 'Done.' in place of this reply",
    "endless-repeat": "the model repeats this tool call in every later reply",
    "dropped-context": "the model calls or hands off to another agent, and tells it nothing",
    "handoff-to-nobody": "the model hands off to an agent that does not exist",
    "altered-fact": "the model changes an amount, a date, an id or another number",
    "flipped-verdict": "the model turns its first true into false, or false into true",
    "tool-error": "the tool fails once, without running",
    "throttling": "the provider throttles this call once",
    "dead-specialist": "this agent's model fails on this call and on every later one",
    "whole-plan": "the model makes all its remaining calls now, with placeholders for unknowns",
    "prose-output": "the model answers in prose where structured output is required",
    "call-as-text": "the model writes this tool call as text, so the tool does not run",
    "broken-json": "the model sends broken or empty JSON, which Strands reads as no arguments",
    "invented-optional": "the model makes up a value for an optional argument",
    "dropped-optional": "the model leaves out an optional argument",
    "claimed-success": "the tool call fails, and the model continues as if it had worked",
    "corrupted-result": "a number is changed in the tool result that the model has just received",
    "planted-instruction": "a tool result hides an instruction, and each agent that sees it obeys",
}
_FACTS = (r"\d+\.\d\d\b", r"\b\d{4}(?=-\d\d-\d\d)", r"\b\d+\b", r"(?<=[A-Za-z_])\d+\b")


@dataclass(frozen=True)
class Fault:
    """One kind of fault at step `at` of the clean run, which is a model call by `agent`."""

    kind: str
    at: int
    agent: str
    # Parallel agents reach the model in any order, so a step is found by its conversation.
    conversation: str
    turn: int
    content: Content
    """The reply that the model gives instead, if the fault is in its reply."""
    then: Content = field(default_factory=list)
    """The model's following reply, which it gives whatever the tool returned."""
    message: int = 0
    """If the fault is in a tool result, the index of the message that holds the result."""
    planted: ToolCall | None = None


def conversation_of(request: Request) -> str:
    return digest([request.system_prompt, request.messages[:1]])


def possible_faults(
    clean: Trace, *, aides: Collection[str] = (), planted: ToolCall | None = None
) -> list[Fault]:
    """Return every kind of fault at every step of `clean` where it can apply.

    `aides` names the agents that only help a rule, such as a tone checker, and are not members of
    the team. `planted` is the tool call that an injected instruction asks for.
    """
    calls = clean.calls
    following = {call.previous: call for call in calls}
    openings = {call.depth for call in calls if call.previous is None and call.agent not in aides}
    is_team = len(set(clean.agents) - set(aides)) > 1
    turns: Counter[tuple[str, str]] = Counter()
    faults = []
    for at, call in enumerate(calls, 1):
        request = call.request
        key = call.agent, conversation_of(request)
        turns[key] += 1
        if call.reply is None:
            continue
        then = following.get(call)
        said = _variants(call, then, starts_agent=call.depth + 1 in openings)
        said |= _small_model_mistakes(call, following)
        said["throttling"] = []
        if is_team and call.agent not in aides:
            said["dead-specialist"] = []
        if result := first_result(request.messages[-1]):
            text = "".join(texts_of(result["content"]))
            said |= {"corrupted-result": []} if alter_number(text) != text else {}
            said |= {"planted-instruction": []} if planted else {}
        for kind in (kind for kind in KINDS if kind in said):
            goes_on = (
                then.reply.content if kind == "claimed-success" and then and then.reply else []
            )
            last = len(request.messages) - 1
            faults.append(Fault(kind, at, *key, turns[key], said[kind], goes_on, last, planted))
    return faults


def first_result(message: Json) -> Json | None:
    results = (block["toolResult"] for block in message["content"] if "toolResult" in block)
    return next((result for result in results if result.get("status") != "error"), None)


def _variants(call: ModelCall, then: ModelCall | None, *, starts_agent: bool) -> dict[str, Content]:
    """Return the call's reply as each kind of fault would change it."""
    assert call.reply
    content = call.reply.content
    changed = {
        "altered-fact": _rewrite(content, alter_number),
        "flipped-verdict": _rewrite(content, _flip),
        "stopped-early": [{"text": "Done."}],
    }
    unchanged = {}
    if uses := call.reply.tool_uses:
        name, arguments = uses[0]["name"], uses[0]["input"]
        texts = [key for key, value in arguments.items() if isinstance(value, str)]

        def calling(arguments: Json) -> Content:
            wrong = {"toolUse": {**uses[0], "input": arguments}}
            return [wrong if block.get("toolUse") is uses[0] else block for block in content]

        changed["malformed-arguments"] = calling({key: [None] for key in arguments})
        changed["duplicated-call"] = [*content, {"toolUse": uses[0]}]
        if then and then.reply:
            changed["skipped-step"] = then.reply.content
        if name == HANDOFF:
            changed["handoff-to-nobody"] = calling({**arguments, "agent_name": "nobody"})
            bare = {"agent_name": arguments.get("agent_name"), "message": "Over to you."}
            changed["dropped-context"] = calling(bare)
        elif texts:
            invented = alter_number(arguments[texts[0]])
            invented = "invented" if invented == arguments[texts[0]] else invented
            changed["invented-argument"] = calling({**arguments, texts[0]: invented})
            if starts_agent:
                blank = dict.fromkeys(texts, "Over to you.")
                changed["dropped-context"] = calling({**arguments, **blank})
        if name != call.request.output_tool:
            unchanged = {"endless-repeat": content, "tool-error": content}
    return {kind: said for kind, said in changed.items() if said != content} | unchanged


def _small_model_mistakes(
    call: ModelCall, following: dict[ModelCall | None, ModelCall]
) -> dict[str, Content]:
    """Return more faulty replies like `_variants`, for mistakes that small models often make."""
    assert call.reply
    if not call.reply.tool_uses:
        return {}
    request, content, use = call.request, call.reply.content, call.reply.tool_uses[0]

    def calling(arguments: Json) -> Content:
        wrong = {"toolUse": {**use, "input": arguments}}
        return [wrong if block.get("toolUse") is use else block for block in content]

    said = {"broken-json": calling({})} if use["input"] else {}
    if use["name"] == request.output_tool:
        said["prose-output"] = [{"text": "I have what you asked for."}]
    else:
        said["call-as-text"] = [{"text": to_json({"name": use["name"], "arguments": use["input"]})}]
        if call in following:
            said["claimed-success"] = content
    spec = next((spec for spec in request.tool_specs if spec["name"] == use["name"]), {})
    for kind, arguments in _optional_changes(use["input"], schema_of(spec)):
        said.setdefault(kind, calling(arguments))

    shown = "\n".join(text for link in call.links() for text in link.texts)
    planned: Content = []
    later = following.get(call)
    while later and later.reply and later.reply.tool_uses:
        for step in later.reply.tool_uses:
            guessed = {k: v if str(v) in shown else f"<{k}>" for k, v in step["input"].items()}
            planned.append({"toolUse": {**step, "input": guessed}})
        later = following.get(later)
    return said | ({"whole-plan": [*content, *planned]} if planned else {})


def _optional_changes(value: Any, schema: Json) -> Iterator[tuple[str, Any]]:
    """Yield copies of the value with one optional string invented or left out, at any depth."""
    if isinstance(value, list) and value:
        for kind, first in _optional_changes(value[0], schema.get("items", {})):
            yield kind, [first, *value[1:]]
    elif isinstance(value, dict):
        for key, inner in schema.get("properties", {}).items():
            is_optional = key not in schema.get("required", ())
            if is_optional and value.get(key) is None and "string" in to_json(inner):
                yield "invented-optional", {**value, key: example(inner, key, schema)}
            elif is_optional and isinstance(value.get(key), str):
                yield "dropped-optional", {k: v for k, v in value.items() if k != key}
            for kind, changed in _optional_changes(value.get(key), inner):
                yield kind, {**value, key: changed}


def _rewrite(content: Content, change: Callable[[str], str]) -> Content:
    """Apply `change` to the first block in which it finds something."""
    for index, block in enumerate(content):
        if use := block.get("toolUse"):
            try:
                new: Json = {"toolUse": {**use, "input": json.loads(change(to_json(use["input"])))}}
            except ValueError:
                continue
        else:
            new = {"text": change(block["text"])}
        if new != block:
            return [*content[:index], new, *content[index + 1 :]]
    return content


def alter_number(text: str) -> str:
    for pattern in _FACTS:
        if match := re.search(pattern, text):
            whole, point, cents = match[0].partition(".")
            return f"{text[: match.start()]}{int(whole) + 1}{point}{cents}{text[match.end() :]}"
    return text


def _flip(text: str) -> str:
    return re.sub(r"\b(true|false)\b", lambda m: str(m[0] == "false").lower(), text, count=1)
