"""Reads and writes recording files. An entry stores only what it adds to the call before it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from strands.types import exceptions

from ...model.causality import Point
from ...model.reply import Reply
from ...model.request import Json, Request, to_json
from ..calls import ModelCall
from ..invocations import Invocation, RecordedError, TurnEnd, described
from ..scrubbing import scrubbed, without_keys
from . import stored_invocations
from .loaded_run import Exchange, LoadedRun

FORMAT, _VERSION = "strands-testkit-recording", 1
# The failures that the SDK reacts to. Any other is replayed as a ConnectionError.
_FAILURES = ("ModelThrottledException", "ModelNetworkException", "ContextWindowOverflowException")


class _StoredReply(BaseModel):
    content: list[Json]
    stop_reason: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class Entry(BaseModel):
    agent: str
    continues: int | None = None
    system_prompt: str = ""
    tools: list[Json] = []
    tool_choice: Json | None = None
    messages: list[Json]
    reply: _StoredReply | None = None
    error: str | None = None
    # Earlier releases wrote none of these, or only `depth`.
    depth: int | None = None
    """The call's position in its chain of calls that waited for each other, from 1."""
    run: int | None = None
    after: list[int] | None = None
    """The entries that it directly waited for."""
    opens_turn: bool = False
    waited: list[str] = []
    """The ids of its tool uses that needed approval."""
    error_text: str = ""
    invocation: int | None = None
    turn_end: TurnEnd | None = None
    model: str = ""
    """The agent's own model, where that is not the file's."""
    caching: bool = False
    """Its model was set up with prompt caching."""

    def failure(self, other: type[Exception] = RecordedError) -> Exception:
        kind = getattr(exceptions, self.error or "", other) if self.error in _FAILURES else other
        return kind(self.error_text or f"{self.error}, whose words were not recorded")


class _File(BaseModel):
    format: Literal["strands-testkit-recording"]
    version: int
    model: str
    calls: list[Entry]
    invocations: list[stored_invocations.Stored] = []


@dataclass(frozen=True)
class LoadedRecording:
    model: str
    calls: list[tuple[Entry, Request]]
    """Each entry with its whole request."""
    invocations: dict[int | None, Invocation]


def load(path: str | Path, content: Any = None) -> LoadedRecording:
    try:
        content = content or json.loads(Path(path).read_bytes())
        version = content.get("version", _VERSION) if isinstance(content, dict) else _VERSION
        if str(version).isdigit() and int(version) > _VERSION:
            raise ValueError(f"it has version {version}; upgrade strands-patterns")
        saved = _File.model_validate(content)
        calls: list[tuple[Entry, Request]] = []
        for entry in saved.calls:
            start = Request(entry.system_prompt, [], entry.tools)
            start = start if entry.continues is None else calls[entry.continues][1]
            parts = start.system_prompt, [*start.messages, *entry.messages], start.tool_specs
            model, settings = entry.model or saved.model, {"cache_config": entry.caching}
            calls.append((entry, Request(*parts, entry.tool_choice, model, settings)))
        invocations = stored_invocations.restored(saved.invocations)
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        reason = "it is not a recording" if isinstance(error, ValidationError) else error
        raise ValueError(f"Cannot replay {path}: {reason}.") from error
    return LoadedRecording(saved.model, calls, dict(enumerate(invocations)))


def runs_in(name: str, loaded: LoadedRecording) -> list[LoadedRun]:
    calls = loaded.calls
    runs: list[LoadedRun] = []
    points: list[Point] = []
    ends: list[Point] = []
    levels: dict[int, list[Point]] = {}
    for number, (entry, request) in enumerate(calls):
        deepest = max(levels, default=0)
        if not runs or entry.run != calls[number - 1][0].run or (entry.depth or deepest) < deepest:
            runs.append(LoadedRun(name))
            levels, ends, deepest = {}, [], 0
        depth = entry.depth or deepest + 1
        if entry.after is not None:
            after = [points[n] for n in entry.after if 0 <= n < number]
        elif entry.continues is not None and points[entry.continues].depth == depth - 1:
            after = [points[entry.continues]]
        else:  # It also waited for the branches that ended sooner.
            after = [*levels.get(depth - 1, []), *(p for p in ends if p.depth < depth - 1)]
        points.append(point := Point(depth, (), after))
        levels.setdefault(depth, []).append(point)
        ends = [*(end for end in ends if end not in after), point]
        reply = Reply(**dict(entry.reply)) if entry.reply else None
        error = None if reply else entry.failure()
        place = entry.opens_turn, loaded.invocations.get(entry.invocation), entry.turn_end
        runs[-1].events.append(Exchange(entry.agent, request, point, reply, error, *place))
        runs[-1].waited |= set(entry.waited)
    return runs


def save(path: str | Path, runs: Sequence[Sequence[ModelCall]], model_name: str) -> None:
    """Write the runs to a recording file, without the values of secret environment variables."""
    numbers: dict[Point, int] = {}
    entries: list[Json] = []
    invocations = stored_invocations.Numbering()
    only_seen = stored_invocations.SeenTextFilter([call for calls in runs for call in calls])
    for run, call in ((run, call) for run, calls in enumerate(runs, 1) for call in calls):
        previous = call.previous if call.previous and call.previous.point in numbers else None
        added = [link.value for link in call.links(since=previous)]
        start = {"continues": numbers[previous.point]} if previous else added.pop(0)
        after = sorted(numbers[point] for point in call.point.nearest(numbers))
        place = {"run": run, "depth": call.depth, "after": after}
        entry = {"agent": call.agent, **place, **start, "messages": added}
        uses = zip(call.reply.tool_uses if call.reply else (), call.tool_uses, strict=True)
        waited = [block["toolUseId"] for block, use in uses if use.waited]
        optional = {
            "model": call.model_id if call.model_id != model_name else "",
            "caching": call.asks_for_caching,
            "tool_choice": call.tool_choice,
            "opens_turn": call.opens_turn,
            "waited": waited,
            "turn_end": call.turn_end
            and {
                "reply": only_seen(call.turn_end.reply),
                "error": without_keys(call.turn_end.error),
            },
        }
        entry |= {"invocation": invocations.number(call.invocation)} if call.invocation else {}
        entry |= {key: value for key, value in optional.items() if value}
        if call.reply:
            said = {name: getattr(call.reply, name) for name in _StoredReply.model_fields}
            entry["reply"] = {k: v for k, v in said.items() if v or not k.startswith("cache")}
        else:
            entry["error"] = type(call.error).__name__
            entry["error_text"] = described(call.error) if call.error else ""
        numbers[call.point] = len(entries)
        entries.append(entry)
    whole = {"format": FORMAT, "version": _VERSION, "model": model_name, "calls": entries}
    text = readable(whole | {"invocations": invocations.stored(only_seen)})
    Path(path).write_text(text + "\n", encoding="utf-8", errors="backslashreplace")


def readable(value: object, *, sort_keys: bool = False) -> str:
    plain = json.loads(to_json(value))
    return scrubbed(json.dumps(plain, indent=1, ensure_ascii=False, sort_keys=sort_keys))
