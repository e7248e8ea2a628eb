"""Stops the user's tools from running, apart from the LOOKUPS that an example needs results from.

Each tool object is changed in place. So the tool is also stopped when a wiring refers to it
directly, and not through its role.
"""

import asyncio
import json
import logging
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from contextvars import ContextVar
from typing import Any

from pydantic_core import to_jsonable_python

from strands_scenarios import BadInput
from strands_scenarios.task import Says
from strands_team.approval import REFUSED
from strands_testkit.fixture.stubs import result_of
from strands_testkit.fixture.tool_patches import stopping
from strands_testkit.model.request import Json, texts_of, to_json
from strands_testkit.model.schemas import misfit
from strands_testkit.model.steps import ToolCall

from ... import sdk
from ...engine import threads
from .steps import Call, Lane, ResolvedTurn, Said
from .team import Team
from .team_file import TeamFile, in_lanes, reply_of

Answering = Callable[[Any, Json], Awaitable[Mapping[str, Any] | None]]
"""Returns the result for a tool call, or None to let one of the LOOKUPS really run."""

answering: ContextVar[Answering | None] = ContextVar("answering", default=None)
threads.carry(answering)
_REAL = "_stream_of_its_own"
_REFUSED: Json = {"status": "error", "content": [{"text": REFUSED}]}


def intercept(tool: Any, *, may_run: bool) -> None:
    """Route the tool's calls through `answering`. The real tool can run only if `may_run`."""
    real = vars(tool).setdefault(_REAL, tool.stream)

    async def stream(use: Json, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        answer = answering.get()
        if problem := misfit(tool, use["input"]):
            result: Mapping[str, Any] | None = failure(problem)
        else:
            result = await answer(tool, use) if answer else failure("No run is under way.")
        if result is None and may_run:
            async for event in real(use, *args, **kwargs):
                yield event
        else:
            yield {
                "toolUseId": use["toolUseId"],
                **(result or failure("Only LOOKUPS really run here.")),
            }

    def never(*_: Any, **__: Any) -> None:
        raise _not_run(tool.tool_name)

    tool.stream = stream
    if not may_run:  # For a call from Python, as by another tool.
        sdk.replace_the_function(tool, never)


def only_lookups(team: Team) -> AbstractContextManager[None]:
    """Stop the tools by name too, as a method gives each instance a tool object of its own."""
    return stopping(team.tools.keys() - set(team.lookups), _not_run)


def _not_run(tool: str) -> Exception:
    return RuntimeError(f"{tool} is not in LOOKUPS, so only an agent's call of it is answered.")


def failure(text: str) -> Json:
    return {"status": "error", "content": [{"text": f"Error: {text}"}]}


def resolve(team: TeamFile, case: str) -> list[ResolvedTurn]:
    """Return the case with each call's result. Tools that have no `.returns` run now, in order."""

    async def really(tool: Any, use: Json) -> None:
        return None

    token = answering.set(really)
    try:
        with redirect_stdout(sys.stderr), only_lookups(team.team):
            return [
                ResolvedTurn(
                    turn.message,
                    [[_resolved(team, *part) for part in b] for b in in_lanes(turn, number)],
                    reply_of(turn) or "",
                )
                for number, turn in enumerate(team.cases[case])
            ]
    finally:
        answering.reset(token)


def outlined(team: TeamFile, case: str) -> list[ResolvedTurn]:
    """Return the case without running any tool. A call has a result only if the file gives one."""

    def part(step: ToolCall | Says, lane: Lane) -> Call | Said:
        if isinstance(step, Says):
            return _resolved(team, step, lane)
        result = {"content": [{"text": to_json(step.stub and step.stub.value)}]}
        return Call(step.name or "", step.arguments, result, lane=lane)

    return [
        ResolvedTurn(
            turn.message, [[part(*p) for p in b] for b in in_lanes(turn, n)], reply_of(turn) or ""
        )
        for n, turn in enumerate(team.cases[case])
    ]


def _resolved(team: TeamFile, step: ToolCall | Says, lane: Lane) -> Call | Said:
    if isinstance(step, Says):
        # Normalise structured output to the JSON that the SDK will pass on.
        kind = team.team.report_type(step.role)
        text = kind.model_validate_json(step.text).model_dump_json() if kind else step.text
        return Said(step.role, text, lane)
    name, arguments = step.name or "", to_jsonable_python(dict(step.arguments), fallback=str)
    if step.answer and not step.answer.allows:
        result = _REFUSED
    elif step.stub:
        result = asyncio.run(result_of(step.stub, "played"))
    else:
        holder = next(agent for agent in team.tool_holders if name in agent.tool_names)
        try:
            result = getattr(holder.tool, name)(
                record_direct_tool_call=False, **json.loads(json.dumps(arguments))
            )
        except RuntimeError as error:
            raise BadInput(
                f"{team.file.path}: {name} could not be run outside a conversation ({error}). Add "
                ".returns(...) to its call."
            ) from error
        if result["status"] == "error" and not step.must_fail:
            said = " ".join(texts_of(result["content"]))[:200]
            note = (
                "%s failed, so every pattern gets this error as its result: %r. If you expect it "
                "to fail, add .fails() to the call."
            )
            logging.getLogger(__name__).warning(note, name, said)
    kept = {"status": result["status"], "content": result["content"]}
    return Call(name, arguments, kept, step.answer, bool(step.stub or step.answer), lane)


def really_run(resolved: Sequence[ResolvedTurn]) -> list[str]:
    calls = (call for turn in resolved for call in turn.calls)
    return list(dict.fromkeys(call.tool for call in calls if not call.is_stubbed))
