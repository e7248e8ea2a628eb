"""Save what a model answered, and answer the same requests again with no provider."""

import difflib
import json
import os
import re
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from strands.models.model import Model
from strands.types import exceptions

from .calls import ModelCall
from .errors import RequestNotRecorded
from .model import KitModel
from .reply import Reply
from .request import Json, Request, to_json
from .trace import Trace

_VERSION = 1
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
# The failures that the SDK reacts to. Any other is replayed as a ConnectionError.
_FAILURES = ("ModelThrottledException", "ModelNetworkException", "ContextWindowOverflowException")


class _Entry(BaseModel):
    """One call. It holds only what it adds to the entry that it `continues`."""

    agent: str
    continues: int | None = None
    system_prompt: str = ""
    tools: list[Json] = []
    tool_choice: Json | None = None
    messages: list[Json]
    reply: Reply | None = None
    error: str | None = None


class _File(BaseModel):
    format: Literal["strands-testkit-recording"]
    version: int
    model: str
    calls: list[_Entry]


class Recording:
    """A saved run. Replies are matched by request, so the order of parallel calls is free."""

    def __init__(self, path: str | Path) -> None:
        try:
            content = json.loads(Path(path).read_bytes())
            if isinstance(content, dict) and content.get("version", _VERSION) != _VERSION:
                raise ValueError(f"it has version {content['version']}; upgrade strands-patterns")
            saved = _File.model_validate(content)
            self._entries: dict[str, dict[str, list[_Entry]]] = defaultdict(dict)
            whole: list[Request] = []
            for entry in saved.calls:
                start = Request(entry.system_prompt, [], entry.tools)
                start = start if entry.continues is None else whole[entry.continues]
                messages = [*start.messages, *entry.messages]
                whole.append(
                    Request(start.system_prompt, messages, start.tool_specs, entry.tool_choice)
                )
                self._entries[entry.agent].setdefault(_key(whole[-1]), []).append(entry)
        except (OSError, ValueError, LookupError, TypeError) as error:
            reason = "it is not a recording" if isinstance(error, ValidationError) else error
            raise ValueError(f"Cannot replay {path}: {reason}.") from error
        self.model_name = saved.model

    @staticmethod
    def save(path: str | Path, *traces: Trace, model_name: str) -> None:
        """Write the traces' calls. Values of secret environment variables are left out."""
        numbers: dict[ModelCall | None, int] = {}
        entries: list[Json] = []
        for call in (call for trace in traces for call in trace.calls):
            added = [link.value for link in call.links(since=call.previous)]
            start = {"continues": numbers[call.previous]} if call.previous else added.pop(0)
            entry = {"agent": call.agent, **start, "messages": added}
            if call.tool_choice:
                entry["tool_choice"] = call.tool_choice
            if call.reply:
                entry["reply"] = asdict(call.reply)
            else:  # Only its kind: a provider's error text can quote a key.
                entry["error"] = type(call.error).__name__
            numbers[call] = len(entries)
            entries.append(entry)
        head = {"format": "strands-testkit-recording", "version": _VERSION, "model": model_name}
        text = _readable({**head, "calls": entries}, sort_keys=False)
        Path(path).write_text(text + "\n", encoding="utf-8", errors="backslashreplace")

    def model(self, agent: str) -> Model:
        """A model that gives `agent`'s recorded replies."""
        return _ReplayModel(self._entries[agent], self.model_name)

    def _calls_by_agent(self) -> Counter[str]:
        return Counter({name: sum(map(len, by.values())) for name, by in self._entries.items()})


class _ReplayModel(KitModel):
    def __init__(self, entries: dict[str, list[_Entry]], model_name: str) -> None:
        super().__init__({"model_id": model_name})
        self._entries = entries

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        key = _key(request)
        if key not in self._entries:
            raise RequestNotRecorded(f"its request is not in the recording{self._diff(key)}")
        # A repeated request gets its replies in turn, and then starts again.
        answers = self._entries[key]
        answers.append(entry := answers.pop(0))
        if entry.reply:
            return entry.reply
        kind = getattr(exceptions, entry.error) if entry.error in _FAILURES else ConnectionError
        raise kind(f"{entry.error}, as recorded")

    def _diff(self, key: str) -> str:
        if not self._entries:
            return ", which has no call by this agent"
        lines = key.splitlines()
        nearest = min(self._entries, key=lambda old: len(set(old.splitlines()) ^ set(lines)))
        diff = difflib.unified_diff(nearest.splitlines(), lines, "recorded", "now", lineterm="")
        return ". Against the nearest one:\n" + "\n".join(list(diff)[:60])


def _key(request: Request) -> str:
    # Replies are recorded without their reasoning, so requests are matched without it.
    messages = [
        {**message, "content": [b for b in message["content"] if "reasoningContent" not in b]}
        for message in request.messages
    ]
    parts = [request.system_prompt, list(request.tool_specs), request.tool_choice, messages]
    return _readable(parts, sort_keys=True)


def _readable(value: object, *, sort_keys: bool) -> str:
    text = json.dumps(json.loads(to_json(value)), indent=1, ensure_ascii=False, sort_keys=sort_keys)
    for name, secret in os.environ.items():
        if _SECRET_NAME.search(name) and len(secret) >= 12:
            text = text.replace(to_json(secret)[1:-1], "[secret]")
    return text
