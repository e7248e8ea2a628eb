"""Reads the requests and replies in a Strands span.

It supports the SDK's default OpenTelemetry conventions and `gen_ai_latest_experimental`. Content
that is redacted or truncated raises `Unreadable`.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ...model.reply import tool_use
from ...model.request import Json, texts_of, uncited
from ...sdk.wording import INTERRUPT_ID
from ..scrubbing import without_keys
from .span import Span

DETAILS = "gen_ai.client.inference.operation.details"
CANCELLED = "strands.cancellation.type"
_ROLES = {"user": "user", "tool": "user", "assistant": "assistant"}


class Unreadable(Exception):
    """A span's content cannot be parsed. The message says why."""


def system_prompt(span: Span) -> str | None:
    if found := _latest(span, "gen_ai.system_instructions") or _event(span, "system.message"):
        return "\n".join(texts_of(_blocks(found)))
    prompt = span.attributes.get("system_prompt")  # Older SDKs have it on the agent's span.
    with suppress(ValueError):  # The TypeScript SDK writes it as JSON.
        return str(json.loads(prompt)) if prompt and prompt[0] == '"' else prompt
    return prompt


def messages(span: Span, statuses: Mapping[str, str]) -> list[Json]:
    """Return the messages of a model call's request.

    `statuses` maps each tool-use id to its status, which the latest conventions leave out.
    """
    if found := _latest(span, "gen_ai.input.messages"):
        return [{"role": m["role"], "content": _blocks(m["parts"], statuses)} for m in found]
    kinds = {f"gen_ai.{kind}.message": role for kind, role in _ROLES.items()}
    events = [(kinds[name], values["content"]) for name, values in span.events if name in kinds]
    return [{"role": role, "content": _blocks(_parsed(text))} for role, text in events]


def task(span: Span) -> str:
    """Return the task of an agent, a Swarm or a Graph. The last two may store it as plain text."""
    try:
        return "\n".join(texts_of(messages(span, {})[-1]["content"]))
    except (Unreadable, LookupError, TypeError, AttributeError):
        return next(
            (v.get("content", "") for n, v in span.events if n == "gen_ai.user.message"), ""
        )


def answer(span: Span) -> tuple[list[Json], str] | None:
    """Return a model's reply as content blocks, and its stop reason."""
    if found := _latest(span, "gen_ai.output.messages"):
        return _blocks(found[0]["parts"]), found[0].get("finish_reason", "")
    for name, values in span.events:
        if name == "gen_ai.choice":
            return _blocks(_parsed(values["message"])), values.get("finish_reason", "")
    return None


def typed_answer(span: Span) -> tuple[list[Json], str] | None:
    """Return the reply to `agent.structured_output()`, and its stop reason."""
    said = [values["message"] for name, values in span.events if name == "gen_ai.choice"]
    return ([{"text": said[0]}], "end_turn") if said else None


def agent_result(span: Span) -> tuple[str, str] | None:
    """Return an agent's result as text, and its stop reason."""
    with suppress(Unreadable, LookupError, TypeError, AttributeError):
        if found := _latest(span, "gen_ai.output.messages"):
            text = "".join(texts_of(_blocks(found[0]["parts"])))
            return text.strip(), str(found[0].get("finish_reason", ""))
        for name, values in span.events:
            if name == "gen_ai.choice":
                return values["message"].strip(), values.get("finish_reason", "")
    return None


def error(span: Span) -> str:
    """Return the class name and message of the error that ended a span, or "" if none did."""
    if not span.has_failed:
        return span.attributes.get(CANCELLED, "")
    raised = next((values for name, values in span.events if name == "exception"), {})
    kind = span.attributes.get("error.type") or raised.get("exception.type", "")
    words = without_keys(raised.get("exception.message") or span.status_message)
    kind = "" if words.startswith(kind) else kind.rpartition(".")[2]
    return ": ".join(filter(None, (kind, words))) or "an error that the span does not name"


def interrupted(span: Span) -> set[str]:
    """Return the ids of the tool uses for which an agent stopped to ask for approval."""
    texts = [*span.attributes.values(), *(t for _, values in span.events for t in values.values())]
    is_agent = span.name.startswith("invoke_agent")
    if not (
        is_agent and any(re.search(r'^interrupt$|"finish_reason": ?"interrupt"', t) for t in texts)
    ):
        return set()
    return {use for text in texts for use in INTERRUPT_ID.findall(text)}


def left_waiting(spans: Sequence[Span]) -> set[str]:
    """Return the ids of the tool uses that still need approval when this trace ends."""
    asked = {use for span in spans for use in interrupted(span)}
    return asked - resumed_in(spans) if asked else asked


def resumed_in(spans: Sequence[Span]) -> set[str]:
    """Return the ids of the tool uses that get their result in this trace."""
    ran = {
        s.attributes.get("gen_ai.tool.call.id", "")
        for s in spans
        if s.attributes.get("gen_ai.tool.status")
    }
    for span in (span for span in spans if span.name == "chat"):
        with suppress(Unreadable, LookupError, TypeError, AttributeError):
            told = messages(span, {})
            last = told if span.keeps_only_the_last else told[-1:]
            ran |= {
                b["toolResult"]["toolUseId"]
                for m in last
                for b in m["content"]
                if "toolResult" in b
            }
    return ran


def tool_spec(span: Span) -> Json:
    """Return the spec of the tool that ran in this span."""
    values = span.attributes
    schema = _parsed(values.get("gen_ai.tool.json_schema", "{}"))
    return _spec(
        values["gen_ai.tool.name"], values.get("gen_ai.tool.description"), {"json": schema}
    )


def tools_offered(agent: Span, known: Mapping[str, Json], ran: Sequence[str]) -> list[Json]:
    """Return the specs of an agent's tools.

    Without `gen_ai_tool_definitions`, a tool that no agent ran is known only by its name.
    """
    defined = _parsed(agent.attributes.get("gen_ai.tool.definitions") or "[]")
    specs = {t["name"]: _spec(t["name"], t["description"], t["inputSchema"]) for t in defined}
    names = [*(specs or _parsed(agent.attributes.get("gen_ai.agent.tools", "[]"))), *ran]
    return [
        specs.get(n) or known.get(n) or _spec(n, "", {"json": {}}) for n in dict.fromkeys(names)
    ]


def _spec(name: str, description: str | None, schema: Json) -> Json:
    return {"name": str(name), "description": description or "", "inputSchema": dict(schema)}


def _latest(span: Span, key: str) -> Any:
    holders = [span.attributes, *(values for name, values in span.events if name == DETAILS)]
    return next((_parsed(holder[key]) for holder in holders if key in holder), None)


def _event(span: Span, kind: str) -> Any:
    return next(
        (_parsed(v["content"]) for name, v in span.events if name == f"gen_ai.{kind}"), None
    )


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise Unreadable(
            "is cut short" if text[:2] in ("[{", '{"', '["') else "is redacted"
        ) from None


def _blocks(parts: list[Json], statuses: Mapping[str, str] | None = None) -> list[Json]:
    """Convert message parts to Strands content blocks. The default conventions already use
    those."""
    blocks = []
    for part in parts:
        kind = part.get("type")
        if kind == "toolUse":  # The TypeScript SDK's.
            blocks.append(tool_use(part["toolUseId"], part["name"], part["input"]))
        elif kind == "tool_call":
            blocks.append(tool_use(part["id"], part["name"], part["arguments"]))
        elif kind == "tool_call_response":
            status = (statuses or {}).get(part["id"], "success")
            result = {"toolUseId": part["id"], "status": status, "content": part["response"]}
            blocks.append({"toolResult": result})
        elif kind == "reasoning":
            text = part.get("content") or part.get("text")
            blocks.append({"reasoningContent": {"reasoningText": {"text": text}}})
        else:
            blocks.append({kind: part.get("content")} if kind else part)
    # Read the blocks once, so that damaged content raises here and not later.
    "".join(texts_of(blocks))
    "".join(b[k]["toolUseId"] for b in blocks for k in ("toolUse", "toolResult") if k in b)
    return uncited(blocks)
