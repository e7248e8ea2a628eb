"""A run from elsewhere: the spans of one OpenTelemetry trace, as a `Trace`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from strands.types.exceptions import ContextWindowOverflowException, ModelThrottledException

from . import conventions
from .calls import UNNAMED
from .causality import Point
from .otlp import Span
from .reply import Reply
from .request import Json, Request
from .trace import Trace

_AGENT, _CYCLE, _CHAT, _TOOL = "invoke_agent", "execute_event_loop_cycle", "chat", "execute_tool"
_TEAMS = "invoke_swarm", "invoke_graph"
_FAILURES = {e.__name__: e for e in (ContextWindowOverflowException, ModelThrottledException)}


class Observed(Trace):
    def __init__(self, name: str, spans: Sequence[Span]) -> None:
        super().__init__()
        self.name = name
        self.tasks: list[str] = []
        """What the user said in each turn."""
        self.delegating: set[str] = set()
        """The tools in which an agent ran."""
        self._places, self._lead = count(), ""
        tools = [span.attributes for span in spans if _kind(span) == _TOOL]
        self._statuses = {
            t.get("gen_ai.tool.call.id", ""): t.get("gen_ai.tool.status", "") for t in tools
        }
        by_id, roots = {span.id: span for span in spans}, []
        for span in spans:
            if span.parent in by_id:
                by_id[span.parent].children.append(span)
                continue
            roots.append(span)
            if span.parent and (span.has_local_parent or _kind(span) in (_CYCLE, _CHAT)):
                self._lacks("spans", f"the span around {span.name} is missing")
        self._follow(roots, Point(0), ())

    def _lacks(self, what: str, why: str) -> None:
        self._gaps.setdefault(what, why)

    @contextmanager
    def _reading(self, span: Span) -> Iterator[None]:
        try:
            yield
        except conventions.Unreadable as error:
            self._lacks("content", f"the content of {span.name} {error}")
        except (LookupError, TypeError, AttributeError, ValueError):
            self._lacks("content", f"the content of {span.name} is missing")

    def _follow(self, siblings: Sequence[Span], here: Point, within: Sequence[Span]) -> Point:
        """Spans that overlap in time, and the tools of one reply, count as parallel."""
        waves: list[list[Span]] = []
        for span in siblings:
            with_tools = waves and _kind(span) == _kind(waves[-1][-1]) == _TOOL
            if with_tools or (waves and span.start < max(other.end for other in waves[-1])):
                waves[-1].append(span)
            else:
                waves.append([span])
        for wave in waves:
            ends = list(dict.fromkeys(self._enter(span, here, within) for span in wave))
            here = Point(max(end.depth for end in ends), (), ends) if ends[1:] else ends[0]
        return here

    def _enter(self, span: Span, here: Point, within: Sequence[Span]) -> Point:
        kind, around = _kind(span), [outer for outer in within if _kind(outer)]
        if kind and span.is_cut:
            self._lacks("content", f"{span.name} had more events or attributes than were kept")
        if kind in (_AGENT, _CYCLE, *_TEAMS) and not (span.children or span.has_failed):
            self._lacks("spans", f"the spans inside {span.name} are missing")
        if kind == _AGENT and _lacks_a_model_call(span):
            self._lacks("spans", f"a model call inside {span.name} is missing")
        if kind in (_AGENT, *_TEAMS):
            self._invoked(span, around)
        if kind == _CHAT:
            here = Point(here.depth + 1, (next(self._places),), [here])
            self._chat(span, here, around)
            return here
        here = self._follow(span.children, here, [*within, span])
        if kind == _TOOL:
            with self._reading(span):
                self._tool_answered(span, _agent_in(around)[0])
        return here

    def _invoked(self, span: Span, around: Sequence[Span]) -> None:
        if not around:
            self._lead = self._lead or span.name
            if span.name == self._lead:
                self.next_turn()
                self.tasks.append(conventions.task(span))
        elif _kind(around[-1]) == _TOOL:
            self.delegating.add(around[-1].attributes.get("gen_ai.tool.name", ""))
        elif _kind(around[-1]) in _TEAMS and _kind(span) == _AGENT:
            self.path.append(_agent_in([*around, span])[0])

    def _chat(self, span: Span, point: Point, around: Sequence[Span]) -> None:
        name, agent = _agent_in(around)
        prompt: str | None = None
        tools: list[Json] = []
        messages: list[Json] = []
        answer = None
        with self._reading(span):
            prompt = conventions.system_prompt(span) or conventions.system_prompt(agent or span)
        with self._reading(span):
            tools = conventions.tools_offered(agent, _tools_that_ran(agent)) if agent else []
        with self._reading(span):
            messages = conventions.messages(span, self._statuses)
            answer = conventions.answer(span)
        if not messages or not (answer or span.has_failed):
            self._lacks("content", "its messages were not exported")
        if agent and name != agent.attributes.get("gen_ai.agent.name"):
            self._namesakes.setdefault(name, set()).add((prompt, *(t["name"] for t in tools)))
        model = span.attributes.get("gen_ai.request.model")
        request = Request(prompt or "", messages, tools, model_id=model)
        call = self._start(name, request, point)
        if span.has_failed:
            kind = span.attributes.get("error.type", "")
            call.error = _FAILURES.get(kind, ConnectionError)(f"{kind}, as recorded")
            return
        used = [
            span.attributes.get(f"gen_ai.usage.{way}_tokens", "") for way in ("input", "output")
        ]
        sent, written = (int(text) if text.isdecimal() else 0 for text in used)
        if not sent:
            self._lacks("tokens", "a model call has no token count")
        content, why = answer or ([], "")
        self._finish(call, request, Reply(content, why, sent, written))

    def _tool_answered(self, span: Span, agent: str) -> None:
        if answer := conventions.answer(span):
            blocks, use_id = answer[0], span.attributes["gen_ai.tool.call.id"]
            content = (
                blocks[0]["toolResult"]["content"]
                if blocks and "toolResult" in blocks[0]
                else blocks
            )
            self._answer(
                agent, {"toolUseId": use_id, "content": content, "status": self._statuses[use_id]}
            )


def is_a_run(spans: Sequence[Span]) -> bool:
    """A file also holds the traces of other work, and of tools that were called directly."""
    return any(_kind(span) in (_AGENT, _CYCLE, _CHAT, *_TEAMS) for span in spans)


def _kind(span: Span) -> str:
    """Empty for a span that is not Strands'."""
    kind = span.name if span.name in (_CYCLE, _CHAT, *_TEAMS) else span.name.partition(" ")[0]
    is_named = kind in (_AGENT, _TOOL) and "gen_ai.operation.name" in span.attributes
    return kind if is_named or span.name in (_CYCLE, _CHAT, *_TEAMS) else ""


def _lacks_a_model_call(agent: Span) -> bool:
    """Only an agent that goes on from an interrupt, with no new task, starts without one."""
    cycles = [span for span in agent.children if _kind(span) == _CYCLE]
    cycles = cycles if conventions.task(agent) else cycles[1:]
    return any(not c.has_failed and _CHAT not in map(_kind, c.children) for c in cycles)


def _agent_in(around: Sequence[Span]) -> tuple[str, Span | None]:
    """The innermost agent. A nameless one takes the name of the tool that it runs in."""
    for index, span in reversed(list(enumerate(around))):
        if _kind(span) == _AGENT:
            name = span.attributes.get("gen_ai.agent.name", "Strands Agents")
            tool = around[index - 1].attributes.get("gen_ai.tool.name") if index else None
            return (tool or UNNAMED if name == "Strands Agents" else name), span
    return UNNAMED, None


def _tools_that_ran(agent: Span) -> dict[str, Json]:
    spans = (span for cycle in agent.children for span in cycle.children if _kind(span) == _TOOL)
    return {spec["name"]: spec for spec in map(conventions.tool_spec, spans)}
