"""The record of a run: every request, reply and tool call, by agent."""

import copy
import json
import threading
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from strands.hooks import AfterToolCallEvent, HookRegistry
from strands.models.model import Model

from ..matching import Matcher
from ..model import causality
from ..model.models import Wrapper, ask
from ..model.reply import Reply
from ..model.request import Json, Request, ToolUse, texts_of, to_json, tokens_in
from ..model.schemas import unknown_arguments
from ..sdk import BeforeNodeCallEvent
from . import following
from .assertions import Assertions
from .calls import Link, ModelCall
from .invocations import Invocation, TurnEnd, before_any_call
from .readers import recorded
from .readers.formats import runs_at
from .readers.loaded_run import LoadedRun, Result
from .record.recorder import Record
from .snapshot import render
from .watching.diagram import STYLE, diagram
from .watching.lines import story_of


@dataclass
class _LatestCall:
    """An agent's latest call in a file that is being loaded.

    Its messages never change. So a request that has the same message object at the same index
    continues this call, and need not be compared from the start.
    """

    call: ModelCall
    setup: Link
    messages: Sequence[Json]

    def is_continued_by(self, request: Request, setup: Link) -> bool:
        count = len(self.messages)
        is_longer = setup is self.setup and 0 < count < len(request.messages)
        return is_longer and request.messages[count - 1] is self.messages[-1]


class Trace(Assertions):
    """A record of every model call in a run, with assertions such as `assert_saw`.

    The `offline` fixture keeps one in `offline.trace`. Without the fixture, pass each model through
    `wrap`. `story()` gives the run in time order, and `str(trace)` gives stable text for snapshots.
    """

    def __init__(self) -> None:
        super().__init__()
        self.name = ""
        """For a run loaded from a file, its trace id or the file's name."""
        self._calls: list[ModelCall] = []
        self._values: dict[str, Json] = {}
        self._links: dict[tuple[object, str], Link] = {}
        self._setups: dict[str, Link] = {}
        self._written: set[tuple[str, int]] = set()
        self._unread: list[ModelCall] = []
        """The calls whose replies have not been added to `_written` yet."""
        self._waiting: dict[tuple[str, str], deque[ToolUse]] = defaultdict(deque)
        self._lock = threading.Lock()
        self._turn_starts: list[int] = []
        self._read: dict[str, _LatestCall] = {}
        self._on_call: Callable[[ModelCall], None] | None = None
        self._found = LoadedRun("")
        """For a run loaded from a file, what the file says apart from the calls."""

    @staticmethod
    def load(path: str | Path) -> "Trace":
        """Load one run from a file of spans, a recording or a chat log. For several, use `Runs`."""
        found, *more = islice(runs_at(Path(path), warnings.warn), 2)
        if more:
            raise ValueError(f"{path} holds several runs. Read it with Runs(path), not Trace.load.")
        return Trace._of(found)

    @staticmethod
    def _of(found: LoadedRun) -> "Trace":
        trace = Trace()
        trace.name, trace.path, trace._found = found.name, found.path, replace(found, events=[])
        trace._gaps, trace._unseen, trace._agents_by_name = (
            found.gaps,
            found.unseen,
            found.agents_by_name,
        )
        for event in found.events:
            if isinstance(event, Result):
                trace._answer(event.agent, event.result)
                continue
            if event.opens_turn:
                trace.next_turn()
            call = trace._start(event.agent, event.request, event.point, event.invocation)
            call.opens_turn &= found.declares_turns
            trace._read[event.agent] = _LatestCall(
                call, trace._setups[event.agent], event.request.messages
            )
            call.error, call.turn_end = event.error, event.turn_end
            if event.reply:
                trace._finish(call, event.request, event.reply)
                for block, use in zip(event.reply.tool_uses, call.tool_uses, strict=True):
                    use.waited = block["toolUseId"] in found.waited
        return trace

    def save(self, path: str | Path) -> None:
        """Save the run as a recording, for `Trace.load` and the commands `view` and `draft`."""
        if not self._calls:
            raise ValueError("No model was called, so there is nothing to save.")
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        names = dict.fromkeys(call.model_id for call in self._calls if self.name)
        recorded.save(path, [self.calls], ", ".join(filter(None, names)) or "offline")

    def wrap(self, agent: str, model: Model) -> Model:
        """Return a wrapper for `model` that records its calls here, under the name `agent`."""
        return _TracedModel(self, agent, model)

    @property
    def calls(self) -> list[ModelCall]:
        """Every model call, each after those that it waited for."""
        return sorted(self._calls, key=_in_order)

    @contextmanager
    def tracking(self) -> Iterator[None]:
        """Record the structure of the run inside this block. The `offline` fixture does this for
        you.

        The trace can then tell which calls ran in parallel, which agent called which, and how each
        agent, Swarm and Graph ended. Outside the block, calls count as a sequence.
        """
        following.install()
        root = causality.Branch(follows_parents=True)
        root.on_early_failure = self._note_early_failure
        root.awaited += [call.point for call in self.calls[-1:]]
        with causality.rooted(lambda: root):
            yield

    def next_turn(self) -> None:
        """Mark the start of a conversation's next turn, so that `turn` can tell it apart."""
        self._turn_starts.append(len(self._calls))

    def turn(self, number: int) -> "Turn":
        """Return one turn of the conversation, counted from 1, with the same assertions as a trace.

        A turn starts at each `next_turn()`. If that is never called, a turn starts each time that
        the first agent is given a new message.
        """
        starts = self._starts()
        if not 1 <= number <= len(starts):
            raise AssertionError(f"There is no turn {number}. The run had {len(starts)}.")
        end = starts[number] if number < len(starts) else None
        return Turn(self, sorted(self._calls[starts[number - 1] : end], key=_in_order))

    def _starts(self) -> list[int]:
        if marked := self._turn_starts:
            return marked if marked[0] == 0 else [0, *marked]
        first = (n for n, call in enumerate(self._calls) if call.agent == self._calls[0].agent)
        return [n for n in first if _is_new_message(self._calls, n)]

    def register_hooks(self, registry: HookRegistry, **_: Any) -> None:
        """Record a Swarm's or Graph's path. Strands calls this if you pass `hooks=[trace]`."""
        registry.add_callback(BeforeNodeCallEvent, self._observe)
        registry.add_callback(AfterToolCallEvent, self._observe)

    def __str__(self) -> str:
        return render(self.calls)

    def story(self) -> str:
        """Return the run as text in time order: who said what to whom, and which tools ran."""
        return story_of(self._calls)

    def _repr_html_(self) -> str:
        """Draw the trace as a sequence diagram in a notebook."""
        return f"<style>{STYLE}</style>{diagram(Record.of(self._calls).entries)}"

    def _end_turn(self, *, reply: str = "", error: str = "") -> None:
        """Declare what the user was given, which may not be the last agent's words."""
        if len(self._calls) > max(self._turn_starts[-1:], default=0):
            self._calls[-1].turn_end = TurnEnd(reply, error)

    def _note_early_failure(self, agent: str, error: str) -> None:
        if self._calls and agent != self._calls[0].agent:  # Otherwise a new turn has begun.
            self._end_turn(error=before_any_call(agent, error))

    def _observe(self, event: object, agent: str | None = None) -> None:
        if isinstance(event, BeforeNodeCallEvent):
            node = getattr(event.source, "nodes", {}).get(event.node_id)
            self._with_teams.append(event.node_id)
            if not hasattr(getattr(node, "executor", None), "nodes"):  # Skip a nested team.
                self.path.append(event.node_id)
        elif isinstance(event, AfterToolCallEvent):
            given = event.tool_use["input"]  # A hook may have changed them.
            with self._lock:
                use = self._answer(agent or event.agent.name, event.result)
            if use and given != use.arguments:
                use.arguments = _copy(given)
                use.dropped = [name for name in use.dropped if name in given]

    def _drop_replayed_node(self, node: str) -> None:
        for path in (self.path, self._with_teams):
            if path.count(node) > 1:
                del path[len(path) - 1 - path[::-1].index(node)]

    def _waits(self, agent: str, use_id: str) -> None:
        for use in islice(self._waiting.get((agent, use_id), ()), 1):
            use.waited = True

    def _answer(self, agent: str, result: Mapping[str, Any]) -> ToolUse | None:
        if not (waiting := self._waiting.get((agent, result["toolUseId"]))):
            return None
        waiting[0].answer(result)
        return waiting.popleft()

    def _link(self, agent: str, before: Link | None, value: Json) -> Link:
        key = to_json(value)
        if (link := self._links.get((before or agent, key))) is None:
            if key not in self._values:
                self._values[key] = _copy(value)
            own = value.get("role") == "assistant" and self._wrote(agent, before, value)
            link = self._links[before or agent, key] = Link(before, self._values[key], own)
            if before:
                link.tokens = before.tokens + tokens_in(value["content"])
            else:
                link.tokens = Request(value["system_prompt"], (), value["tools"]).tokens
        return link

    def _wrote(self, agent: str, before: Link | None, message: Json) -> bool:
        reply = before and before.answered and before.answered.reply
        if reply and reply.content == message["content"]:
            return True
        while self._unread:
            call = self._unread.pop()
            self._written.add(_words(call.agent, call.reply.content if call.reply else []))
        return _words(agent, message["content"]) in self._written

    def _start(
        self,
        agent: str,
        request: Request,
        at: causality.Point | None = None,
        invocation: Invocation | None = None,
    ) -> ModelCall:
        with self._lock:
            setup = {"system_prompt": request.system_prompt, "tools": list(request.tool_specs)}
            if not (link := self._setups.get(agent)) or link.value != setup:
                link = self._setups[agent] = self._link(agent, None, setup)
            previous, known = None, 0
            if (read := self._read.get(agent)) and read.is_continued_by(request, link):
                link, previous, known = read.call.last, read.call.previous, len(read.messages)
            for message in request.messages[known:]:
                previous = link.answered or previous
                if not (after := link.following) or after.value != message:
                    after = link.following = self._link(agent, link, message)
                link = after
            point = at or (causality.advance(1) or [[self._after_the_last()]])[0][0]
            model = {
                "model_id": request.model_id,
                "settings": request.settings,
                "provider": request.provider,
            }
            call = ModelCall(agent, link, request.tool_choice, previous, point, model)
            call.invocation = invocation
            call.opens_turn = self._turn_starts[-1:] == [len(self._calls)]
            self._calls.append(call)
            for added in call.links(since=previous):
                for block in added.value.get("content", ()):
                    if "toolResult" in block:
                        self._answer(agent, block["toolResult"])
            if self._on_call:
                self._on_call(call)
            return call

    def _after_the_last(self) -> causality.Point:
        return causality.Point(len(self._calls) + 1, (), [call.point for call in self._calls[-1:]])

    def _finish(self, call: ModelCall, request: Request, reply: Reply) -> None:
        specs = {spec["name"]: spec for spec in request.tool_specs}
        with self._lock:
            call.reply, call.last.answered = (
                replace(reply, streamed=()) if reply.streamed else reply,
                call,
            )
            self._unread.append(call)
            for block in reply.tool_uses:
                call.tool_uses.append(use := ToolUse(block["name"], _copy(block["input"])))
                spec = specs.get(use.name)
                if spec and isinstance(use.arguments, dict):
                    use.dropped = unknown_arguments(spec, use.arguments)
                self._waiting[call.agent, block["toolUseId"]].append(use)


class Turn(Assertions):
    """One turn of a trace. Text from earlier turns counts as seen if it is still in the history."""

    def __init__(self, whole: Trace, calls: list[ModelCall]) -> None:
        super().__init__()
        self._whole, self._calls, self._members = whole, calls, set(calls)
        self._agents_by_name, self._gaps, self._unseen = (
            whole._agents_by_name,
            whole._gaps,
            whole._unseen,
        )

    @property
    def calls(self) -> list[ModelCall]:
        return self._calls

    def _new_in(self, call: ModelCall) -> list[Link]:
        return call.links(since=call.previous if call.previous in self._members else None)

    def _anyone_saw(self, text: str) -> bool:
        return bool(self._whole._seen_by(text))

    def _matcher(self, text: str) -> Matcher:
        return self._whole._matcher(text)


def _in_order(call: ModelCall) -> tuple[int, tuple[int, ...]]:
    return call.depth, call.place


def _is_new_message(calls: list[ModelCall], index: int) -> bool:
    is_retry = index > 0 and calls[index - 1].last is calls[index].last and calls[index - 1].error
    blocks = calls[index].last.value.get("content", ())
    return not (is_retry or calls[index].tool_choice or any("toolResult" in b for b in blocks))


def _copy(value: Json) -> Any:
    """Return a deep copy, so that later changes don't alter the trace. Attachments are kept."""
    try:
        return json.loads(json.dumps(value))
    except TypeError:
        return copy.deepcopy(value) if "content" in value else json.loads(to_json(value))


def _words(agent: str, content: list[Json]) -> tuple[str, int]:
    return agent, hash("".join(texts_of(content)).strip())


class _TracedModel(Wrapper):
    def __init__(self, trace: Trace, agent: str, model: Model) -> None:
        super().__init__(model)
        self._trace, self._agent = trace, agent

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        call = self._trace._start(self._agent, request, None, following.note_model_call())
        if not request.model_id:  # Only the fixture knows of another model that was meant.
            settings = dict(self.config)
            call.model = {**call.model, "model_id": settings.get("model_id"), "settings": settings}
        if call.previous and call.previous.model == call.model:
            call.notes, call.previous.notes = call.previous.notes, {}
        vars(request)["_notes"] = call.notes
        try:
            reply = await ask(self.inner, request, **options)
        except BaseException as error:
            call.error = error
            raise
        finally:  # The cache will cover later messages, and a policy may keep this request.
            vars(request).pop("_notes", None)
        self._trace._finish(call, request, reply)
        return reply
