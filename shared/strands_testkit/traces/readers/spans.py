"""Reads the spans of one run, from the Python SDK or the TypeScript one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from strands.types.exceptions import ContextWindowOverflowException, ModelThrottledException

from ...model.causality import Point
from ...model.reply import Reply
from ...model.request import Json, Request
from ...sdk.wording import DEFAULT_NAME
from ..calls import UNLISTED, UNNAMED
from ..invocations import Invocation, Kind, RecordedError, TurnEnd, before_any_call
from . import conventions, missing_content
from .loaded_run import Exchange, LoadedRun, Result
from .span import Span

_AGENT, _CYCLE, _CHAT, _TOOL = "invoke_agent", "execute_event_loop_cycle", "chat", "execute_tool"
_TEAMS = "invoke_swarm", "invoke_graph"
_TYPED = "execute_structured_output"
_INVOCATIONS: dict[str, Kind] = {
    _AGENT: "agent",
    _TYPED: "agent",
    _TOOL: "tool",
    "invoke_swarm": "swarm",
    "invoke_graph": "graph",
}
_FAILURES = {e.__name__: e for e in (ContextWindowOverflowException, ModelThrottledException)}


def read_spans(spans: Sequence[Span]) -> LoadedRun:
    return _SpanReader(spans).found


class _SpanReader:
    def __init__(self, spans: Sequence[Span]) -> None:
        self.found = found = LoadedRun(spans[0].trace, declares_turns=False)
        found.period = min(s.start for s in spans) / 1e9, max(s.end for s in spans) / 1e9
        self._invocations: dict[Span, Invocation] = {}
        self._places, self._lead, self._opens_turn = count(), "", False
        self._conversations: dict[str, list[Json]] = {}
        """Each agent's messages so far, for records that keep only the last of each kind."""
        self._asked: dict[Span | None, list[Json]] = {}
        """The latest request inside each agent's span."""
        self._longest = max(map(missing_content.longest_value, spans))
        tools = [span for span in spans if _kind(span) == _TOOL]
        self._statuses = {
            t.attributes.get("gen_ai.tool.call.id", ""): t.attributes.get("gen_ai.tool.status", "")
            for t in tools
        }
        self._specs: dict[str, Json] = {}
        for span in tools:
            with self._reading(span):
                self._specs[span.attributes["gen_ai.tool.name"]] = conventions.tool_spec(span)
        by_id, top = {span.id: span for span in spans}, Span("", "", "", "", 0, 0, {}, [])
        cancelled = [
            s for s in spans if _kind(s) == _AGENT and conventions.CANCELLED in s.attributes
        ]
        for span in spans:
            found.waited |= conventions.interrupted(span)
            found.session = found.session or span.attributes.get("session.id", "")
            if span.parent in by_id:
                by_id[span.parent].children.append(span)
                continue
            (_cancelled_around(span, cancelled) or top).children.append(span)
            if span.parent and (span.has_local_parent or _kind(span) in (_CYCLE, _CHAT, _TOOL)):
                self._lacks("spans", f"the span around {span.name} is missing")
        found.is_request = any(span.parent or not _kind(span) for span in top.children)
        self._follow(top.children, Point(0), ())

    def _lacks(self, what: str, why: str) -> None:
        self.found.gaps.setdefault(what, why)

    @contextmanager
    def _reading(self, span: Span) -> Iterator[None]:
        try:
            yield
        except conventions.Unreadable as error:
            self._lacks("content", f"the content of {span.name} {error}")
        except (LookupError, TypeError, AttributeError, ValueError):
            self._lacks("content", f"the content of {span.name} is missing")

    def _follow(self, siblings: Sequence[Span], here: Point, within: Sequence[Span]) -> Point:
        """Read sibling spans in order, and return the point at which they have all ended.

        Spans that overlap in time count as parallel, and so do the tools of one reply.
        """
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
        if span.stray:
            self._lacks(
                "spans", f"{span.stray} ran during {span.name}, and may have lost its parent"
            )
        if span.attributes.get("gen_ai.operation.name") == "decision":
            self.found.unseen[UNLISTED] = "the spans leave out what a decision model is asked"
        if kind and span.is_cut:
            self._lacks("content", f"{span.name} had more events or attributes than were kept")
        # An agent that resumes after a rejected approval runs a cycle with no model or tool call.
        is_refusal = (
            kind == _CYCLE and around and span is around[-1].children[0] and _resumes(around[-1])
        )
        if kind in (_AGENT, _CYCLE, *_TEAMS) and not (
            span.children or span.has_failed or is_refusal
        ):
            self._lacks("spans", f"the spans inside {span.name} are missing")
        if kind == _AGENT and _lacks_a_model_call(span):
            self._lacks("spans", f"a model call inside {span.name} is missing")
        if kind in _INVOCATIONS:
            self._invocations[span] = self._invocation_of(span, around)
        if kind in (_AGENT, *_TEAMS):
            self._invoked(span, around)
        if kind in (_CHAT, _TYPED):
            here = Point(here.depth + 1, (next(self._places),), [here])
            self._chat(span, here, [*around, span])
            return here
        before, here = here, self._follow(span.children, here, [*within, span])
        if kind == _AGENT and span.has_failed and here is before and not around:
            self._failed_early(span)
        if kind == _TOOL:
            with self._reading(span):
                self._tool_answered(span, _agent_in(around)[0])
        return here

    def _failed_early(self, span: Span) -> None:
        last = next((e for e in reversed(self.found.events) if isinstance(e, Exchange)), None)
        if last and span.name != self._lead:  # Otherwise a new turn has begun.
            name, error = _agent_in([span])[0], self._invocations[span].error
            last.turn_end = TurnEnd(error=before_any_call(name, error))

    def _invocation_of(self, span: Span, around: Sequence[Span]) -> Invocation:
        outer = next((one for one in reversed(around) if one in self._invocations), None)
        parent, kind = self._invocations[outer] if outer else None, _INVOCATIONS[_kind(span)]
        if outer and parent and parent.kind == "graph" and kind == "agent":
            # A node of code has no span. It shows where an agent is not given the Graph's task.
            is_a_node = conventions.task(outer) in conventions.task(span)
            parent = parent if is_a_node else Invocation("node", "", parent)
        name = span.attributes.get("gen_ai.tool.call.id", "") if kind == "tool" else ""
        invocation = Invocation(kind, name, parent, error=conventions.error(span))
        if invocation.error.startswith("EventLoopException"):  # Its cycle has the error's class.
            causes = (conventions.error(child) for child in span.children if child.has_failed)
            invocation.error = next(causes, invocation.error)
        if _kind(span) == _AGENT and (result := conventions.agent_result(span)):
            invocation.output, invocation.status = result
        return invocation

    def _invoked(self, span: Span, around: Sequence[Span]) -> None:
        found, kind, name = self.found, _kind(span), _agent_in([*around, span])[0]
        if kind == _AGENT and _resumes(span):
            if not found.waited:
                self._lacks("spans", f"{span.name} goes on from a run that is missing")
            return
        self._conversations.pop(name, None)
        if not around and (span.trace == found.name or not found.waited):
            self._lead = self._lead or span.name
            self._opens_turn = self._opens_turn or span.name == self._lead
            if kind in _TEAMS and not found.events:
                found.team = kind.removeprefix("invoke_")
        elif around and _kind(around[-1]) in _TEAMS and kind == _AGENT:
            found.path.append(name)

    def _chat(self, span: Span, point: Point, around: Sequence[Span]) -> None:
        found, (name, agent) = self.found, _agent_in(around)
        prompt: str | None = None
        tools: list[Json] = []
        messages: list[Json] = []
        answer = None
        with self._reading(span):
            prompt = conventions.system_prompt(span) or conventions.system_prompt(agent or span)
        with self._reading(span):
            tools = conventions.tools_offered(agent, self._specs, _ran_in(agent)) if agent else []
        with self._reading(span):
            messages = conventions.messages(span, self._statuses)
            answer = conventions.typed_answer(span) if agent is span else conventions.answer(span)
            if span.keeps_only_the_last:
                messages = self._pieced_together(name, messages, answer[0] if answer else None)
        if not messages or not (answer or span.has_failed):
            self._lacks("content", "its messages were not exported")
        if agent and name != agent.attributes.get("gen_ai.agent.name"):
            found.agents_by_name.setdefault(name, set()).add((prompt, *(t["name"] for t in tools)))
        model = span.attributes.get("gen_ai.request.model")
        request = Request(prompt or "", messages, tools, model_id=model)
        if why := missing_content.lacking(request, self._longest):
            found.unseen[name] = why
        if agent is span:
            found.unseen[name] = "the spans leave out the schema of its structured_output()"
        if missing_content.is_summarised(messages, self._asked.get(agent, [])):
            found.unseen[name] = found.unseen[UNLISTED] = "a summariser's call has no span"
        self._asked[agent] = messages
        inside = (self._invocations[one] for one in reversed(around) if one in self._invocations)
        exchange = Exchange(name, request, point, invocation=next(inside, None))
        exchange.opens_turn, self._opens_turn = self._opens_turn, False
        found.events.append(exchange)
        if span.has_failed:
            kind = span.attributes.get("error.type", "")
            exchange.error = _FAILURES.get(kind, RecordedError)(conventions.error(span))
            return
        sent, written, total = (_tokens(span, way) for way in ("input", "output", "total"))
        read = _tokens(span, "cache_read.input") or _tokens(span, "cache_read_input")
        stored = _tokens(span, "cache_creation.input") or _tokens(span, "cache_write_input")
        if not sent:
            self._lacks("tokens", "a model call has no token count")
        content, why = answer or ([], "")
        # Providers differ on whether the input counts what was cached. The total does.
        exchange.reply = Reply(content, why, max(sent, total - written), written, read, stored)

    def _pieced_together(self, agent: str, last: list[Json], said: list[Json] | None) -> list[Json]:
        """Rebuild a request from the previous request, its reply, and this record's messages."""
        results = [m for m in last if any("toolResult" in block for block in m["content"])]
        asked = [m for m in last if m["role"] == "user" and m not in results]
        if earlier := self._conversations.get(agent):
            has_calls = any("toolUse" in block for block in earlier[-1]["content"])
            is_retry = earlier[-1]["role"] == "user"
            messages = [*earlier, *([] if is_retry else results if has_calls else asked)]
        else:
            messages = asked
            if len(last) > len(asked):
                why = "CloudWatch keeps only the last message of each kind from earlier turns"
                self.found.unseen[agent] = why
        reply = [] if said is None else [{"role": "assistant", "content": said}]
        self._conversations[agent] = [*messages, *reply]
        return messages

    def _tool_answered(self, span: Span, agent: str) -> None:
        if answer := conventions.answer(span):
            blocks, use_id = answer[0], span.attributes["gen_ai.tool.call.id"]
            is_wrapped = blocks and "toolResult" in blocks[0]
            content = blocks[0]["toolResult"]["content"] if is_wrapped else blocks
            result = {"toolUseId": use_id, "content": content, "status": self._statuses[use_id]}
            self.found.events.append(Result(agent, result))


def is_a_run(spans: Sequence[Span]) -> bool:
    """Return whether these spans are an agent's run, and not other work or a direct tool call."""
    return any(_kind(span) in (_AGENT, _CYCLE, _CHAT, _TYPED, *_TEAMS) for span in spans)


def _tokens(span: Span, way: str) -> int:
    text = span.attributes.get(f"gen_ai.usage.{way}_tokens", "")
    text = text.removesuffix(".0")  # As a query's result may have it.
    return int(text) if text.isdecimal() else 0


def _kind(span: Span) -> str:
    """Return the kind of a Strands span, or "" for any other span."""
    if span.name in (_CYCLE, "execute_agent_loop_cycle", _CHAT):
        return _CHAT if span.name == _CHAT else _CYCLE
    kind = span.name.partition(" ")[0]
    is_named = kind in (_AGENT, _TOOL) and "gen_ai.operation.name" in span.attributes
    return kind if is_named or kind in (_TYPED, *_TEAMS) else ""


def _cancelled_around(orphan: Span, cancelled: Sequence[Span]) -> Span | None:
    """Return the cancelled agent to which a span with a missing parent belongs.

    The SDK never ends the cycle span of an agent that is cancelled, for example at a time limit.
    That leaves the cycle's model call and tools with no parent.
    """
    if not (orphan.parent and _kind(orphan) in (_CHAT, _TOOL)):
        return None
    around = [agent for agent in cancelled if agent.start <= orphan.start <= agent.end]
    return around[0] if len(around) == 1 else None


def _resumes(agent: Span) -> bool:
    """Return whether the agent resumes from an interrupt: no new task, and no first model call."""
    first = next((span for span in agent.children if _kind(span) == _CYCLE), None)
    is_bare = first and not first.has_failed and _CHAT not in map(_kind, first.children)
    return bool(is_bare and not conventions.task(agent))


def _lacks_a_model_call(agent: Span) -> bool:
    cycles = [span for span in agent.children if _kind(span) == _CYCLE][_resumes(agent) :]
    return any(not c.has_failed and _CHAT not in map(_kind, c.children) for c in cycles)


def _agent_in(around: Sequence[Span]) -> tuple[str, Span | None]:
    """Return the innermost agent's name and span. An unnamed agent takes its tool's name."""
    for index, span in reversed(list(enumerate(around))):
        if _kind(span) in (_AGENT, _TYPED):
            name = span.attributes.get("gen_ai.agent.name", DEFAULT_NAME)
            tool = around[index - 1].attributes.get("gen_ai.tool.name") if index else None
            return (tool or UNNAMED if name == DEFAULT_NAME else name), span
    return UNNAMED, None


def _ran_in(agent: Span) -> list[str]:
    spans = (span for cycle in agent.children for span in cycle.children if _kind(span) == _TOOL)
    return [span.attributes["gen_ai.tool.name"] for span in spans]
