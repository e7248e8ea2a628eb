"""Reads one agent's conversation: `agent.messages`, or a session of the SDK's."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...model.reply import Reply, input_and_output_in
from ...model.request import Json, Request, texts_of, uncited
from ..calls import UNNAMED
from .loaded_run import LoadedRun, Result


def is_messages(items: Any) -> bool:
    """Return whether these are Strands messages, whose content blocks have no `type` key."""
    return is_any_messages(items) and all(
        isinstance(message.get("content"), list)
        and all(isinstance(block, dict) and "type" not in block for block in message["content"])
        for message in items
    )


def is_any_messages(items: Any) -> bool:
    return (
        isinstance(items, list)
        and bool(items)
        and all(isinstance(m, dict) and "role" in m for m in items)
    )


def conversation(
    name: str, agent: str, setup: Request, usages: Sequence[Json | None], unseen: str = ""
) -> LoadedRun:
    """Build a run from one agent's conversation, whose messages are all in `setup`.

    An assistant message counts as a model call unless its entry in `usages` is None.
    """
    found, messages = LoadedRun(name), setup.messages
    # Read the messages once, so that damaged content raises here and not later.
    "".join(text for message in messages for text in texts_of(message["content"]))
    for use in (b["toolUse"] for message in messages for b in message["content"] if "toolUse" in b):
        if not isinstance(use["name"], str):
            raise ValueError("a tool call has no name")
    for index, (message, usage) in enumerate(zip(messages, usages, strict=True)):
        is_answer = (
            message["role"] == "assistant" and index and messages[index - 1]["role"] == "user"
        )
        if is_answer and usage is not None:
            request = Request(
                setup.system_prompt, messages[:index], setup.tool_specs, model_id=setup.model_id
            )
            reason = "tool_use" if any("toolUse" in b for b in message["content"]) else "end_turn"
            sent, written = input_and_output_in(usage)
            read = int(usage.get("cacheReadInputTokens") or 0)
            stored = int(usage.get("cacheWriteInputTokens") or 0)
            reply = Reply(message["content"], reason, sent, written, read, stored)
            found.add(agent, request, reply)
    last = messages[-1]["content"] if messages else ()
    found.events += [Result(agent, block["toolResult"]) for block in last if "toolResult" in block]
    found.unseen |= {agent: unseen} if unseen else {}
    return found


def read_messages(name: str, document: Any, agent: str = UNNAMED) -> LoadedRun:
    """Read a list of messages, or a dict with `messages` and perhaps `system_prompt` and
    `tools`."""
    whole = document if isinstance(document, dict) else {"messages": document}
    prompt, tools = whole.get("system_prompt") or "", whole.get("tools")
    prompt = prompt if isinstance(prompt, str) else "\n".join(texts_of(prompt))
    messages = [{"role": m["role"], "content": uncited(m["content"])} for m in whole["messages"]]
    usages = [(message.get("metadata") or {}).get("usage") or {} for message in whole["messages"]]
    lacks = [*["system prompt"] * ("system_prompt" not in whole), *["tools"] * (tools is None)]
    specs = [
        {key: tool[key] for key in ("name", "description", "inputSchema")} for tool in tools or ()
    ]
    unseen = f"the file lacks its {' and its '.join(lacks)}" if lacks else ""
    if (whole.get("conversation_manager_state") or {}).get("removed_message_count"):
        unseen = "the start of its conversation had been dropped"
    return conversation(
        name, str(whole.get("name") or agent), Request(prompt, messages, specs), usages, unseen
    )


# The folders that the SDK's session managers write.


def is_session_file(path: Path) -> bool:
    is_old = path.name in ("session.json", "multi_agent.json") or _is_message(path)
    return (
        is_old
        or "immutable_history" in path.parts
        or (path.name == "manifest.json" and "snapshots" in path.parts)
    )


def is_snapshot(document: Json) -> bool:
    return "schema_version" in document and "scope" in document


def read_snapshot(path: Path, document: Json) -> LoadedRun | None:
    """Read a session snapshot. Return None for a Swarm's or a Graph's, which has no requests."""
    if "messages" not in document["data"]:
        return None
    folders = path.absolute().parts
    is_in_place = folders[-5:-3] == ("scopes", "agent")
    name, agent = (folders[-6], folders[-3]) if is_in_place else (path.name, "default")
    return read_messages(name, document["data"], UNNAMED if agent == "default" else agent)


def is_agent_file(path: Path, document: Json) -> bool:
    return path.name == "agent.json" and "agent_id" in document


def read_agent_folder(path: Path, document: Json) -> LoadedRun:
    files = filter(_is_message, path.with_name("messages").glob("*"))
    saved = sorted((json.loads(file.read_bytes()) for file in files), key=lambda m: m["message_id"])
    messages = [message.get("redact_message") or message["message"] for message in saved]
    name = path.absolute().parents[2].name.removeprefix("session_")
    agent = UNNAMED if document["agent_id"] == "default" else document["agent_id"]
    return read_messages(name, messages, agent)


def _is_message(path: Path) -> bool:
    return path.parent.name == "messages" and bool(re.fullmatch(r"message_\d+\.json", path.name))
