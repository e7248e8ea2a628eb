"""Writes a task file from a user's recorded runs. Their text is only ever written as literals."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from strands_testkit import Request
from strands_testkit.model.request import ToolUse
from strands_testkit.model.steps import HANDOFF, ToolCall
from strands_testkit.traces.record.entries import reply_text
from strands_testkit.traces.scrubbing import scrubbed

from .as_it_ran import RunFigures
from .conditions import conditions
from .conversations import Conversation, UserTurn
from .literals import Code, Expression, Writer, named
from .roster import DraftedRole, Roster, fits, unique
from .visits import Visit

_HEAD = '''"""A task file, drafted from a run.

It contains that run's prompts, messages and tool results, so read it before you share it.

Divide the work among ROLES as you like, then run: strands-patterns compare --scenario THIS_FILE
Every call returns the result that it had in the run, so no real tool is called.
"""

from strands.tools.tools import PythonAgentTool

from strands_patterns import Role, Turn, says
from strands_testkit import call


def described(name, description, schema):
    """Return a tool with a description but no code. To try other input, import the real tool."""

    def missing(*_, **__):
        raise NotImplementedError(f"{name} is only described in the task file.")

    spec = {"name": name, "description": description, "inputSchema": {"json": schema}}
    return PythonAgentTool(name, spec, missing)

'''
_ON_WHEN = "# Each `when` matches only this run's exact words. Replace it with your own.\n"
_TAIL = """\
FACTS = {}  # Values to track between agents, as in {"card number": "4242 4242"}.
KEEP_FROM = {}  # Roles that must not see a fact, as in {"card number": ["writer"]}.
"""


@dataclass
class _Earlier:
    """A turn from before the recording began, found in the history of its first request."""

    message: str
    batches: list[list[ToolUse]] = field(default_factory=list)
    reply: str = ""


def task_file(
    conversations: Sequence[Conversation],
    left_out: Callable[[str], None],
    note: Callable[[str], None],
) -> str:
    histories = [list(_history(c[0].visits[0].calls[0].request)) for c in conversations]
    earlier = [use for turns in histories for t in turns for batch in t.batches for use in batch]
    roster = Roster([turn for turns in conversations for turn in turns], earlier, left_out)
    steps, cases, ran = _Steps(roster, left_out), {}, {}
    figures = RunFigures(conversations, roster, left_out)
    for number, (turns, history) in enumerate(zip(conversations, histories, strict=True), 1):
        name = "drafted" + f"-{number}" * (number > 1)
        cases[name] = [*map(steps.of_earlier, history), *map(steps.of_turn, turns)]
        ran[name] = figures.of(turns, len(history))
    pairs = (pair for turns in conversations for turn in turns for pair in turn.unconnected.items())
    for role, before in dict.fromkeys((roster.names[v.who], roster.names[b.who]) for v, b in pairs):
        note(
            f"The {role} ran after the {before}, but was given nothing that an agent had said. "
            "If you meant to pass something on, the app has a bug. The draft runs it in parallel "
            "with the first agent. If it has to wait, move its steps later and add `needs`."
        )
    if steps.remarks:
        left_out(f"the text that agents wrote alongside {steps.remarks:,} of their tool calls")
    plain = {name: "tool_" + re.sub(r"\W", "_", name, flags=re.ASCII) for name in roster.specs}
    variables = {name: Code(variable) for name, variable in unique(plain).items()}
    tools = [
        named(
            "# The run recorded only this tool's name.\n" * (not spec["description"])
            + f"{variables[name]} = ",
            Expression("described(", [name, spec["description"] or name, roster.schemas[name]]),
        )
        for name, spec in roster.specs.items()
    ]
    when = conditions([turn for turns in conversations for turn in turns], roster)
    roles = [
        _role(role, [variables[tool] for tool in role.tools], roster, when.get(role.name, ""))
        for role in roster.roles.values()
    ]
    asking = dict.fromkeys(
        use.name for use in roster.uses if use.waited and use.name in roster.specs
    )
    body = [
        *tools,
        *([named("\nINSTRUCTIONS = ", roster.instructions)] if roster.instructions else []),
        named(f"\n{_ON_WHEN if when else ''}ROLES = ", roles),
        named("CASES = ", cases),
        Expression("EFFECTS = ", [list(asking)], "  # List every tool that has a side effect.", ""),
        Code(_TAIL),
        named("# The real run's figures, for `compare`. Do not edit them.\nAS_IT_RAN = ", ran),
        *([named("AS_IT_RAN_FINDINGS = ", figures.findings)] if figures.findings else []),
    ]
    writer = Writer(body)
    return scrubbed("\n".join([_HEAD, *writer.shared(), "", *map(writer.source, body), ""]))


def _role(role: DraftedRole, tools: list[Code], roster: Roster, when: str) -> Expression:
    own = [use for use in roster.uses if use.name in role.tools and use.result is not None]
    asking: Any = list(dict.fromkeys(use.name for use in own if use.waited))
    if any(use.name in asking and not use.waited for use in own):  # Only some of its calls waited.
        waited = {t: [u.arguments for u in own if u.name == t and u.waited] for t in asking}
        asking = {t: named("lambda arguments: arguments in ", some) for t, some in waited.items()}
    options = {"tools": tools, "needs": list(role.needs), "ask_first": asking, "when": Code(when)}
    given = (named(f"{key}=", value) for key, value in options.items() if value)
    return Expression("Role(", [role.name, role.prompt, *given])


class _Steps:
    def __init__(self, roster: Roster, left_out: Callable[[str], None]) -> None:
        self.roster, self.left_out, self.remarks = roster, left_out, 0

    def of_earlier(self, turn: _Earlier) -> Expression:
        steps = filter(None, map(self._batch, turn.batches))
        return Expression("Turn(", [turn.message, *steps, *filter(None, [turn.reply])])

    def of_turn(self, turn: UserTurn) -> Expression:
        """Return the source of a `Turn`, with its steps in the order in which they began."""
        pieces: list[tuple[Visit, int, int, list[Any]]] = []
        for visit in turn.visits:
            calls = [(call, self._batch(call.tool_uses)) for call in visit.calls]
            self.remarks += sum(
                bool(reply_text(call)) and any(use.name != HANDOFF for use in call.tool_uses)
                for call in visit.calls
            )
            if visit.who in self.roster.leads:
                pieces += [(visit, c.depth, c.depth, [batch]) for c, batch in calls if batch]
                continue
            steps = [batch for _, batch in calls if batch]
            if visit.words and (len(self.roster.names) > 1 or turn.visits[1:]):
                steps.append(Expression("says(", [self.roster.names[visit.who], visit.words]))
            pieces.append((visit, visit.calls[0].depth, visit.calls[-1].depth, steps))
        traces = list(dict.fromkeys(visit.trace for visit in turn.visits))
        pieces.sort(key=lambda piece: (traces.index(piece[0].trace), piece[1]))
        waves: list[list[tuple[Visit, int, list[Any]]]] = []
        for visit, start, end, steps in (piece for piece in pieces if piece[3]):
            if waves and visit in turn.unconnected:
                waves[0].append((visit, end, steps))
                continue
            if not waves or any(_waits(visit, start, *other[:2]) for other in waves[-1]):
                waves.append([])
            waves[-1].append((visit, end, steps))
        written: list[Any] = []
        for lanes in ([steps for *_, steps in wave] for wave in waves):
            is_flat = all(len(lane) == 1 and isinstance(lane[0], Expression) for lane in lanes)
            written += (
                [[lane[0] for lane in lanes] if is_flat else lanes] if lanes[1:] else lanes[0]
            )
        message = turn.message.strip() or "(A message that has no text.)"
        return Expression("Turn(", [message, *written, *filter(None, [_reply(turn)])])

    def _batch(self, uses: Sequence[ToolUse]) -> Expression | list[Expression] | None:
        steps = [step for use in uses if (step := self._call(use))]
        return steps if steps[1:] else next(iter(steps), None)

    def _call(self, use: ToolUse) -> Expression | None:
        if (schema := self.roster.schemas.get(use.name)) is None:
            return None  # The tool belongs to the wiring, such as a hand-off.
        if use.result is None or not fits(use.arguments, schema):
            why = "still needs approval" if use.waited else "never reached its tool"
            self.left_out(f"a call of {use.name} that {why}")
            return None
        known = schema.get("properties", use.arguments)
        given = ToolCall(use.name, {k: v for k, v in use.arguments.items() if k in known}).written()
        made = f"call({', '.join(filter(None, (repr(use.name), given)))})"
        if use.waited and not use.ok:
            return Expression(f"{made}.rejected(", [])
        result = use.result if use.ok else {"status": "error", "content": [{"text": use.result}]}
        return Expression(made + ".approved()" * use.waited + ".returns(", [result], ")", "")


def _reply(turn: UserTurn) -> str:
    """Return the turn's reply, which is normally the last top-level agent's text.

    If that text is a short verdict at the end of a review loop, return the work that it approved.
    """
    *earlier, last = turn.top
    is_a_loop = any(visit.who == last.who for visit in earlier) and last.who != earlier[0].who
    is_a_verdict = is_a_loop and not last.uses and last.quotes(earlier[-1])
    return (
        earlier[-1].words
        if is_a_verdict and len(last.words) < len(earlier[-1].words)
        else last.words
    )


def _waits(visit: Visit, start: int, other: Visit, end: int) -> bool:
    """Return whether a visit had to wait for another. Depths are comparable only within a trace."""
    if visit.trace is other.trace:
        return end < start
    return visit.who == other.who or visit.quotes(other) or bool(visit.caller or other.caller)


def _history(request: Request) -> Iterator[_Earlier]:
    turn = None
    for index, message in enumerate(request.messages):
        text = "\n".join(block["text"] for block in message["content"] if "text" in block)
        if message["role"] == "user" and text.strip():
            yield from [turn] if turn else []
            turn = _Earlier(text)
        elif turn and message["role"] == "assistant":
            turn.batches.append(Request("", request.messages[index : index + 2]).results())
            turn.reply = text
