"""Reads a chat log in OpenAI's form: `messages`, and perhaps `tools`, `model` and `usage`."""

import json
from typing import Any

from ...model.reply import tool_use
from ...model.request import Json, Request, digest
from .conversations import conversation
from .loaded_run import LoadedRun

AGENT = "assistant"


def is_call(document: Json) -> bool:
    """Return whether this is one request with its response, as a proxy logs it."""
    return all(isinstance(document.get(key), dict) for key in ("request", "response"))


def read_call(name: str, document: Json) -> LoadedRun:
    request, response = document["request"], document["response"]
    answer = response["choices"][0]["message"] | {"usage": response.get("usage") or {}}
    return read_chat(name, request | {"messages": [*request["messages"], answer]}, last_only=True)


def read_chat(name: str, document: Any, *, last_only: bool = False) -> LoadedRun:
    whole = document if isinstance(document, dict) else {"messages": document}
    prompts: list[str] = []
    messages: list[Json] = []
    usages: list[Json | None] = []
    for given in whole["messages"]:
        if given["role"] in ("system", "developer"):
            prompts += [block.get("text", "") for block in _content(given.get("content"))]
            continue
        role, blocks = _message(given)
        if messages and messages[-1]["role"] == role == "user":  # As the results of parallel calls.
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": role, "content": blocks})
            is_a_call = not last_only or given is whole["messages"][-1]
            usages.append(_usage(given.get("usage") or {}) if is_a_call else None)
    tools = [
        tool.get("function", tool) for tool in whole.get("tools") or whole.get("functions") or ()
    ]
    specs = [
        {
            "name": str(tool["name"]),
            "description": str(tool.get("description") or ""),
            "inputSchema": {"json": dict(tool.get("parameters") or {})},
        }
        for tool in tools
    ]
    has_calls = any("toolUse" in block for message in messages for block in message["content"])
    setup = Request("\n".join(prompts), messages, specs, model_id=whole.get("model"))
    unseen = "the file lacks its tools" if has_calls and not specs else ""
    return conversation(str(whole.get("id") or name), AGENT, setup, usages, unseen)


def _message(given: Json) -> tuple[str, list[Json]]:
    blocks = _content(given.get("content"))
    if given["role"] == "tool":
        result = {"toolUseId": given["tool_call_id"], "status": "success", "content": blocks}
        return "user", [{"toolResult": result}]
    if given["role"] not in ("user", "assistant"):
        raise ValueError(f"a message has the role {given['role']!r}")
    for made in given.get("tool_calls") or ():
        function = made["function"]
        blocks.append(tool_use(made["id"], function["name"], _arguments(function["arguments"])))
    return given["role"], blocks


def _content(content: Any) -> list[Json]:
    if not isinstance(content, list):
        return (
            [{"text": content if isinstance(content, str) else json.dumps(content)}]
            if content
            else []
        )
    if kind := next((p["type"] for p in content if p["type"] in ("tool_use", "tool_result")), None):
        raise ValueError(f"it has a {kind} part, which is Anthropic's form and not OpenAI's")
    return list(map(_block, content))


def _block(part: Json) -> Json:
    if "text" in part:
        return {"text": part["text"]}
    if part["type"] == "image_url":  # Its address may be the whole image, which is not text.
        return {"image": {"source": {"digest": digest(part)}}}
    return {part["type"]: part}


def _arguments(text: Any) -> Any:
    try:
        return json.loads(text) if isinstance(text, str) else text
    except ValueError:
        return {}


def _usage(usage: Json) -> Json:
    details = usage.get("prompt_tokens_details") or {}
    stored = details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens")
    return {
        "inputTokens": usage.get("prompt_tokens"),
        "outputTokens": usage.get("completion_tokens"),
        "cacheReadInputTokens": details.get("cached_tokens")
        or usage.get("cache_read_input_tokens"),
        "cacheWriteInputTokens": stored,
    }
