"""Writes a task file from a run from elsewhere. All of the run's text goes in as literals."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pprint import pformat
from textwrap import indent

from jsonschema import Draft202012Validator
from referencing import Registry

from strands_scenarios import BadInput
from strands_testkit import Request, Trace
from strands_testkit.calls import UNNAMED, ModelCall
from strands_testkit.observed import Observed
from strands_testkit.request import Json, ToolUse, texts_of, to_json
from strands_testkit.schemas import schema_of
from strands_testkit.steps import HANDOFF, ToolCall

from ...catalog import LEADS

_HEAD = '''"""A task file, drafted from a run.

It holds whatever that run held, so read it before you share it.

Split ROLES as you would have them, and then: strands-patterns compare --scenario THIS_FILE
Every call has the result that it had in the run, so nothing real is called.
"""

from strands.tools.tools import PythonAgentTool

from strands_patterns import Role, Turn
from strands_testkit import call


def described(name, description, schema):
    """A tool as the model sees it. For a real model on other input, import your own."""

    def missing(*_, **__):
        raise NotImplementedError(f"{name} is only described in the task file.")

    spec = {"name": name, "description": description, "inputSchema": {"json": schema}}
    return PythonAgentTool(name, spec, missing)

'''
_TAIL = """\
EFFECTS = []  # The tools that change the world.
FACTS = {}  # Texts to follow, as in {"card number": "4242 4242"}.
KEEP_FROM = {}  # As in {"card number": ["writer"]}.
"""


@dataclass
class _Turn:
    message: str
    batches: list[list[ToolUse]] = field(default_factory=list)
    reply: str = ""


def conversation(traces: Iterable[Trace]) -> list[Trace]:
    """The first run, and those that go on from it. Each turn of a chat is a trace of its own."""
    kept: list[Trace] = []
    for trace in traces:
        if not kept or _goes_on(kept[-1], trace):
            if gap := trace._gaps.get("spans") or trace._gaps.get("content"):
                raise BadInput(f"No task can be drafted from that run, because {gap}.")
            if not any(call.reply for call in trace.calls):
                raise BadInput("No task can be drafted from that run, because no model answered.")
            kept.append(trace)
    return kept


def _goes_on(earlier: Trace, later: Trace) -> bool:
    last, first = earlier.calls[-1], next(iter(later.calls), None)
    if not (first and last.reply and first.agent == last.agent):
        return False
    ending = [last.request.messages[-1]["content"], last.reply.content]
    before = [message["content"] for message in first.request.messages[-3:-1]]
    return [list(texts_of(c)) for c in before] == [list(texts_of(c)) for c in ending]


def task_file(traces: Sequence[Trace]) -> str:
    calls = [call for trace in traces for call in trace.calls]
    wiring = {HANDOFF, *(name for trace in traces for name in _delegating(trace))}
    wiring |= {call.request.output_tool or "" for call in calls}
    specs: dict[str, Json] = {}
    for spec in (spec for call in calls for spec in call.request.tool_specs):
        if spec["name"] not in wiring and (spec["description"] or spec["name"] not in specs):
            specs[spec["name"]] = spec
    turns = [*_history(calls[0].request), *(turn for trace in traces for turn in _turns(trace))]
    uses = [use for turn in turns for batch in turn.batches for use in batch]
    schemas = {name: _schema(spec, uses) for name, spec in specs.items()}
    variables = _unique({name: "tool_" + re.sub(r"\W", "_", name, flags=re.A) for name in specs})

    lines = [_HEAD]
    for name, spec in specs.items():
        if not spec["description"]:
            lines.append("# It was not called, so the run has only its name.")
        parts = (
            repr(name),
            repr(spec["description"] or name),
            pformat(schemas[name], sort_dicts=False),
        )
        lines.append(f"{variables[name]} = {_called('described', parts)}")
    lines += [
        "",
        "ROLES = [",
        *(indent(role, "    ") + "," for role in _roles(calls, variables)),
        "]",
    ]
    written = (_called("Turn", _written(turn, schemas)) for turn in turns)
    lines += [
        "CASES = {",
        '    "drafted": [',
        *(indent(w, " " * 8) + "," for w in written),
        "    ],",
        "}",
    ]
    return "\n".join([*lines, _TAIL])


def _delegating(trace: Trace) -> set[str]:
    """A recording does not say in which tool an agent ran, so that is told from the results."""
    if isinstance(trace, Observed):
        return trace.delegating
    said = {(call.agent, _words(call)) for call in trace.calls if _words(call)}
    return {
        use.name
        for call in trace.calls
        for use in call.tool_uses
        for agent, words in said
        if agent != call.agent and (words in (use.result or "") or use.name.endswith(agent))
    }


def _words(call: ModelCall) -> str:
    """Its answer, as text or as structured output."""
    if not call.tool_uses:
        return (
            "\n".join(b["text"] for b in call.reply.content if "text" in b).strip()
            if call.reply
            else ""
        )
    output = call.request.output_tool
    return next((to_json(use.arguments) for use in call.tool_uses if use.name == output), "")


def _history(request: Request) -> Iterator[_Turn]:
    """The turns that came before the run, as its first request holds them."""
    turn = None
    for index, message in enumerate(request.messages):
        text = "\n".join(block["text"] for block in message["content"] if "text" in block)
        if message["role"] == "user" and text.strip():
            yield from [turn] if turn else []
            turn = _Turn(text)
        elif turn and message["role"] == "assistant":
            turn.batches.append(Request("", request.messages[index : index + 2]).results())
            turn.reply = text


def _turns(trace: Trace) -> Iterator[_Turn]:
    tasks = trace.tasks if isinstance(trace, Observed) else []
    for number in range(1, len(trace._starts()) + 1):
        if calls := trace.turn(number).calls:
            asked = Request("", calls[0].request.messages[-1:]).prompt or calls[0].request.prompt
            message = tasks[number - 1] if tasks[number - 1 : number] > [""] else asked
            yield _Turn(message, [call.tool_uses for call in calls], _words(calls[-1]))


def _schema(spec: Json, uses: Sequence[ToolUse]) -> Json:
    """Its own, or a looser one where the tool took what its schema does not allow, such as "5"."""
    schema = schema_of(spec) or {"type": "object", "properties": {}}
    taken = [use.arguments for use in uses if use.name == spec["name"] and use.ok]
    if schema_of(spec) and all(_fits(arguments, schema) for arguments in taken):
        return schema
    names = [*schema.get("properties", ()), *(name for arguments in taken for name in arguments)]
    required = [n for n in schema.get("required", ()) if all(n in arguments for arguments in taken)]
    return {"type": "object", "properties": {name: {} for name in names}, "required": required}


def _fits(arguments: object, schema: Json) -> bool:
    try:  # With a registry of its own, it does not fetch the address in a $ref.
        return bool(Draft202012Validator(schema, registry=Registry()).is_valid(arguments))
    except Exception:  # The schema itself is broken.
        return False


def _roles(calls: Sequence[ModelCall], variables: dict[str, str]) -> Iterator[str]:
    """An agent that only delegated is left out, because each pattern brings its own."""
    first: dict[str, ModelCall] = {}
    for call in calls:
        first.setdefault(call.agent + call.request.system_prompt * (call.agent == UNNAMED), call)
    offered = {
        key: set(call.request.tools) - {HANDOFF, call.request.output_tool}
        for key, call in first.items()
    }
    workers = [
        key for key, tools in offered.items() if not tools or tools & set(variables)
    ] or list(first)
    plain = {
        key: re.sub(r"[^A-Za-z0-9_-]+", "-", first[key].agent)[:40].strip("-") for key in workers
    }
    names = _unique(
        {k: f"our-{n}" if n in LEADS or not n[:1].isalpha() else n for k, n in plain.items()}
    )
    for index, key in enumerate(workers):
        prompt = first[key].request.system_prompt.strip() or "You help the user."
        tools = ", ".join(variables[name] for name in first[key].request.tools if name in variables)
        needs = [f"needs={[names[other] for other in workers[:index]]!r}"] if index else []
        yield _called("Role", [repr(names[key]), repr(prompt), f"tools=[{tools}]", *needs])


def _written(turn: _Turn, schemas: dict[str, Json]) -> Iterator[str]:
    yield repr(turn.message)
    for batch in turn.batches:
        steps = [step for use in batch if (step := _step(use, schemas.get(use.name)))]
        if steps:
            yield (
                steps[0] if len(steps) == 1 else "[\n" + "".join(f"    {s},\n" for s in steps) + "]"
            )
    if turn.reply:
        yield repr(turn.reply)


def _step(use: ToolUse, schema: Json | None) -> str | None:
    """None for the wiring's own calls, and for those that never reached their tool."""
    if schema is None or use.result is None or not _fits(use.arguments, schema):
        return None
    arguments = {
        k: v for k, v in use.arguments.items() if k in schema.get("properties", use.arguments)
    }
    result = use.result if use.ok else {"status": "error", "content": [{"text": use.result}]}
    parts = filter(None, (repr(use.name), ToolCall(use.name, arguments).written()))
    return f"call({', '.join(parts)}).returns({result!r})"


def _called(function: str, arguments: Iterable[str]) -> str:
    return f"{function}(\n" + "".join(f"{indent(a, '    ')},\n" for a in arguments) + ")"


def _unique(names: dict[str, str]) -> dict[str, str]:
    unique: dict[str, str] = {}
    for key, name in names.items():
        while name in unique.values():
            name += "_2"
        unique[key] = name
    return unique
