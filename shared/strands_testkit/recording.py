"""Save what a model answered, and answer the same requests again with no provider."""

import difflib
import json
import os
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from strands.models.model import Model
from strands.types import exceptions

from .calls import ModelCall
from .causality import Point
from .errors import RequestNotRecorded
from .fresh import renamed, replace_all
from .model import KitModel
from .reply import Reply
from .request import Json, Request, to_json
from .trace import Trace

FORMAT, _VERSION = "strands-testkit-recording", 1
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")
# The failures that the SDK reacts to. Any other is replayed as a ConnectionError.
_FAILURES = ("ModelThrottledException", "ModelNetworkException", "ContextWindowOverflowException")


class _Said(BaseModel):
    content: list[Json]
    stop_reason: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class _Entry(BaseModel):
    """One call. It holds only what it adds to the entry that it `continues`."""

    agent: str
    continues: int | None = None
    system_prompt: str = ""
    tools: list[Json] = []
    tool_choice: Json | None = None
    messages: list[Json]
    reply: _Said | None = None
    error: str | None = None
    depth: int | None = None
    """Where it stood in its run, which starts at 1."""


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
            version = content.get("version", _VERSION) if isinstance(content, dict) else _VERSION
            if str(version).isdigit() and int(version) > _VERSION:
                raise ValueError(f"it has version {version}; upgrade strands-patterns")
            saved = _File.model_validate(content)
            self._calls: list[tuple[_Entry, Request]] = []
            self._entries: dict[str, dict[str, list[_Entry]]] = defaultdict(dict)
            for entry in saved.calls:
                start = Request(entry.system_prompt, [], entry.tools)
                start = start if entry.continues is None else self._calls[entry.continues][1]
                messages = [*start.messages, *entry.messages]
                whole = Request(start.system_prompt, messages, start.tool_specs, entry.tool_choice)
                self._calls.append((entry, whole))
                self._entries[entry.agent].setdefault(_key(whole), []).append(entry)
        except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
            reason = "it is not a recording" if isinstance(error, ValidationError) else error
            raise ValueError(f"Cannot replay {path}: {reason}.") from error
        self.model_name = saved.model
        self._fresh: dict[str, str] = {}

    @staticmethod
    def save(path: str | Path, *traces: Trace, model_name: str) -> None:
        """Write the traces' calls. Values of secret environment variables are left out."""
        numbers: dict[ModelCall | None, int] = {}
        entries: list[Json] = []
        for call in (call for trace in traces for call in trace.calls):
            added = [link.value for link in call.links(since=call.previous)]
            start = {"continues": numbers[call.previous]} if call.previous else added.pop(0)
            entry = {"agent": call.agent, "depth": call.depth, **start, "messages": added}
            if call.tool_choice:
                entry["tool_choice"] = call.tool_choice
            if call.reply:
                said = {name: getattr(call.reply, name) for name in _Said.model_fields}
                entry["reply"] = {k: v for k, v in said.items() if v or not k.startswith("cache")}
            else:  # Only its kind: a provider's error text can quote a key.
                entry["error"] = type(call.error).__name__
            numbers[call] = len(entries)
            entries.append(entry)
        head = {"format": FORMAT, "version": _VERSION, "model": model_name}
        text = _readable({**head, "calls": entries}, sort_keys=False)
        Path(path).write_text(text + "\n", encoding="utf-8", errors="backslashreplace")

    def model(self, agent: str) -> Model:
        """A model that gives `agent`'s recorded replies."""
        return _ReplayModel(self, agent)

    def traces(self) -> list[Trace]:
        """The recorded runs, to read or to assert on."""
        traces: list[Trace] = []
        levels: dict[int, list[Point]] = {}
        for entry, request in self._calls:
            deepest = max(levels, default=0)
            if not traces or (entry.depth or deepest) < deepest:
                traces.append(Trace())
                levels, deepest = {}, 0
            depth = entry.depth or deepest + 1
            levels.setdefault(depth, []).append(
                point := Point(depth, (), levels.get(depth - 1, ()))
            )
            call = traces[-1]._start(entry.agent, request, point)
            if entry.reply:
                traces[-1]._finish(call, request, Reply(**dict(entry.reply)))
            else:
                call.error = _error(entry)
        return traces or [Trace()]

    def _calls_by_agent(self) -> Counter[str]:
        return Counter({name: sum(map(len, by.values())) for name, by in self._entries.items()})


class _ReplayModel(KitModel):
    def __init__(self, recording: Recording, agent: str) -> None:
        super().__init__({"model_id": recording.model_name})
        self._recording, self._entries = recording, recording._entries[agent]
        # A model with native structured output is still offered its other tools when forced.
        forced = (request for entry, request in recording._calls if entry.tool_choice)
        self._supports_structured_output = any(len(request.tools) > 1 for request in forced)

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        key = _key(request)
        if not (recorded := key if key in self._entries else self._find(key)):
            raise RequestNotRecorded(f"its request is not in the recording{self._diff(key)}")
        # A repeated request gets its replies in turn, and then starts again.
        answers = self._entries[recorded]
        answers.append(entry := answers.pop(0))
        if entry.reply:
            content = replace_all(to_json(entry.reply.content), self._recording._fresh)
            return Reply(**{**dict(entry.reply), "content": json.loads(content)})
        raise _error(entry)

    def _find(self, key: str) -> str | None:
        """A recorded request that differs only by values that are new in every run."""
        for recorded in self._entries:
            if (names := renamed(recorded, key, self._recording._fresh)) is not None:
                self._recording._fresh |= names
                return recorded
        return None

    def _diff(self, key: str) -> str:
        if not self._entries:
            return ", which has no call by this agent"
        lines = key.splitlines()
        nearest = min(self._entries, key=lambda old: len(set(old.splitlines()) ^ set(lines)))
        diff = difflib.unified_diff(nearest.splitlines(), lines, "recorded", "now", lineterm="")
        return ". Against the nearest one:\n" + "\n".join(list(diff)[:60])


def _error(entry: _Entry) -> Exception:
    kind = getattr(exceptions, entry.error or "", None) if entry.error in _FAILURES else None
    return (kind or ConnectionError)(f"{entry.error}, as recorded")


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
