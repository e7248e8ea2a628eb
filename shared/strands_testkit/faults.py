"""The mistakes that a model or a provider can make, and where in a clean run each can happen."""

import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from .calls import ModelCall
from .request import Json, Request, digest, to_json
from .steps import HANDOFF
from .trace import Trace

Content = list[Json]

KINDS = {
    "skipped-step": "gives its next reply as if this tool call had been made",
    "invented-argument": "makes up the first text argument",
    "malformed-arguments": "sends arguments that do not fit the tool",
    "duplicated-call": "makes the same call twice in one turn",
    "stopped-early": "says 'Done.' in place of this reply",
    "endless-repeat": "makes this call again on every later turn",
    "dropped-context": "passes nothing on to the agent that it calls or hands off to",
    "handoff-to-nobody": "hands off to an agent that does not exist",
    "altered-fact": "changes an amount, a date or another number",
    "flipped-verdict": "turns the first true into false, or false into true",
    "tool-error": "the tool fails once, without running",
    "throttling": "the provider throttles this call once",
    "dead-specialist": "every call by this agent fails from here on",
}
_FACTS = (r"\d+\.\d\d\b", r"\b\d{4}(?=-\d\d-\d\d)", r"\b\d+\b")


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
    """What the model says, where the fault is in its reply."""


def conversation_of(request: Request) -> str:
    return digest([request.system_prompt, request.messages[:1]])


def possible_faults(clean: Trace) -> list[Fault]:
    """Every kind of fault at every step of `clean` where it can apply."""
    calls = clean.calls
    following = {call.previous: call for call in calls}
    openings = {call.depth for call in calls if call.previous is None}
    turns: Counter[tuple[str, str]] = Counter()
    faults = []
    for at, call in enumerate(calls, 1):
        key = call.agent, conversation_of(call.request)
        turns[key] += 1
        if call.reply is None:
            continue
        said = _variants(call, following.get(call), starts_agent=call.depth + 1 in openings)
        said["throttling"] = []
        if len(clean.agents) > 1:
            said["dead-specialist"] = []
        faults += [Fault(kind, at, *key, turns[key], said[kind]) for kind in KINDS if kind in said]
    return faults


def _variants(call: ModelCall, then: ModelCall | None, *, starts_agent: bool) -> dict[str, Content]:
    """The call's reply as each fault would leave it."""
    assert call.reply
    content = call.reply.content
    changed = {
        "altered-fact": _rewrite(content, _alter_number),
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
            invented = _alter_number(arguments[texts[0]])
            invented = "invented" if invented == arguments[texts[0]] else invented
            changed["invented-argument"] = calling({**arguments, texts[0]: invented})
            if starts_agent:
                blank = dict.fromkeys(texts, "Over to you.")
                changed["dropped-context"] = calling({**arguments, **blank})
        if name != call.request.output_tool:
            unchanged = {"endless-repeat": content, "tool-error": content}
    return {kind: said for kind, said in changed.items() if said != content} | unchanged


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


def _alter_number(text: str) -> str:
    for pattern in _FACTS:
        if match := re.search(pattern, text):
            whole, point, cents = match[0].partition(".")
            return f"{text[: match.start()]}{int(whole) + 1}{point}{cents}{text[match.end() :]}"
    return text


def _flip(text: str) -> str:
    return re.sub(r"\b(true|false)\b", lambda m: str(m[0] == "false").lower(), text, count=1)
