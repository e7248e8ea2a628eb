"""Reads a file with ROLES and CASES, and checks it for mistakes before any tool runs."""

import inspect
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from itertools import zip_longest
from numbers import Real
from typing import Any

from pydantic import ValidationError
from strands import Agent

from strands_patterns.tool_names import by_tool_name
from strands_scenarios.task import Says, Turn
from strands_team import NotMade, Role
from strands_team.roles import Reports, listed, names_of
from strands_testkit import OfflineModel
from strands_testkit.model.schemas import misfit, schema_of, unknown_arguments
from strands_testkit.model.steps import HANDOFF, ToolCall

from ...catalog import LEADS, PATTERNS
from .drafted import recorded_roles
from .rules import rules_in
from .steps import Lane
from .team import Team
from .user_file import UserFile, hint, is_plain_function

MAX_STEPS = 5000

_NOT_OPTIONS = {"self", "model", "name", "system_prompt", "tools"}
_OURS = HANDOFF, "run_workflow"
_TYPE = "structured_output_model"


class TeamFile:
    def __init__(self, file: UserFile) -> None:
        self.file = file
        self.tool_holders: list[Agent] = []
        """One agent for each role, to hold its tools. An MCP client stays open while they exist."""
        self.roles = [self._with_its_tools(role) for role in self._roles()]
        self.tools = {tool.tool_name: tool for role in self.roles for tool in role.tools}
        self._check_roles()
        self.effects, self.lookups = self._named("EFFECTS"), self._named("LOOKUPS")
        for name in sorted(self.effects & self.lookups):
            file.refuse(
                "LOOKUPS",
                name,
                f"{name} is in both EFFECTS and LOOKUPS. Keep it in EFFECTS if it changes "
                "something, or in LOOKUPS if it only reads.",
            )
        self.rules = rules_in(file, self.tools)
        self.wirings = {**file.mapping("WIRINGS"), **file.own_row}
        for name in (name for name, function in self.wirings.items() if not callable(function)):
            file.refuse(
                "WIRINGS",
                name,
                f"WIRINGS[{name!r}] must be a function that takes (roles, model_for).",
            )
        self.cases = {
            name: self._turns(name, case)
            for name, case in file.mapping("CASES", required=True).items()
        }
        self.weights = self._weights()
        instructions = file.names.get("INSTRUCTIONS", "")
        if not isinstance(instructions, str):
            file.refuse("INSTRUCTIONS", None, "INSTRUCTIONS must be a string.")
        turns = (turn for case in self.cases.values() for turn in case)
        steps = (step for turn in turns for batch in batches_of(turn) for step in batch)
        speakers = {step.role for step in steps if isinstance(step, Says)}
        facts = list(file.facts.values())
        self.team = Team(
            self.roles,
            instructions.strip(),
            self.effects,
            facts,
            file.keep_from,
            speakers,
            self.lookups,
            recorded_roles(file),
            self._sub_agents(),
        )

    def _sub_agents(self) -> set[str] | None:
        """Return a project's sub-agent tools, or None if any unknown tool may be a sub-agent."""
        if not self.file.project or self.file.mapping("WIRINGS"):
            return None
        return {*self.file.own_sub_agents, *by_tool_name(self.roles), "run_workflow"}

    def _named(self, setting: str) -> set[str]:
        names = set(names_of(self.file.names.get(setting)))
        for name in sorted(names - set(self.tools)):
            problem = f"{setting} names {name!r}, but no role has that tool."
            self.file.refuse(setting, name, f"{problem} {hint(name, self.tools)}")
        return names

    def _weights(self) -> dict[str, float]:
        """Return each case's share of the total weight."""
        given = self.file.mapping("WEIGHTS") or dict.fromkeys(self.cases, 1)
        refuse = partial(self.file.refuse, "WEIGHTS")
        for name, weight in given.items():
            if name not in self.cases:
                refuse(
                    name, f"WEIGHTS names {name!r}, which is not in CASES. {hint(name, self.cases)}"
                )
            if (
                isinstance(weight, bool)
                or not isinstance(weight, Real)
                or not 0 <= float(weight) < math.inf
            ):
                refuse(
                    name, f"The weight of {name!r} must be a number that is 0 or more, such as 70."
                )
        for name in (name for name in self.cases if name not in given):
            refuse(
                None,
                f"The case {name!r} is missing from WEIGHTS. Give it a weight, or 0 if it is rare.",
            )
        if not (total := sum(given.values())):
            refuse(None, "All of WEIGHTS are 0. Set each weight to how often that case happens.")
        return {name: float(given[name] / total) for name in self.cases}

    @property
    def patterns(self) -> list[str]:
        return list(dict.fromkeys([*PATTERNS, *self.wirings]))

    def _roles(self) -> Sequence[Role]:
        roles = self.file.names["ROLES"]
        if not (
            isinstance(roles, list | tuple) and roles and all(isinstance(r, Role) for r in roles)
        ):
            self.file.refuse("ROLES", None, "ROLES must be a list with at least one Role(...).")
        return roles

    def _with_its_tools(self, role: Role) -> Role:
        refuse = partial(self.file.refuse, "ROLES", role.name)
        if not (
            isinstance(role.name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,49}", role.name)
        ):
            plain = unicodedata.normalize("NFKD", str(role.name)).encode("ascii", "ignore").decode()
            plain = re.sub(r"[^\w-]+", "-", plain).lstrip("0123456789_-")[:50].rstrip("-")
            refuse(
                "A role's name becomes part of a tool's name, where model providers accept only "
                "A to Z, digits, - and _. Start it with a letter, and use at most 50 characters. "
                f"Rename {role.name!r}" + (f", for example to {plain!r}." if plain else ".")
            )
        if role.name in LEADS:
            refuse(
                f"The name {role.name!r} is reserved for an agent that the patterns add. Rename "
                "that role."
            )
        if not (isinstance(role.prompt, str) and role.prompt.strip()):
            refuse(f"Give {role.name} a prompt: Role(name, prompt, tools=[...]).")
        known = set(inspect.signature(Agent.__init__).parameters) - _NOT_OPTIONS
        for option in (option for option in role.own_options if option not in known):
            fix = (
                "Choose a role's model on the command line, with --model ROLE=SPEC."
                if option == "model"
                else hint(
                    option, [*known, "tools", "needs", "when", "each", "ask_first", "approver"]
                )
            )
            refuse(f"{role.name} cannot take the option {option!r}. {fix}")
        for function in (t for t in role.tools if inspect.isfunction(t) or inspect.ismethod(t)):
            refuse(
                f"{function.__name__} is a plain function. Put @tool above it to make it a "
                "Strands tool."
            )
        try:
            holder = Agent(OfflineModel(str), tools=role.tools, callback_handler=None)
        except ValueError as error:
            refuse(f"The tools of {role.name} cannot be loaded: {error}")
        self.tool_holders.append(holder)
        loaded = copy(role)
        loaded.tools = list(holder.tool_registry.registry.values())
        return loaded

    def _check_roles(self) -> None:
        refuse, names = self.file.refuse, [role.name for role in self.roles]
        for role in self.roles:
            if names.count(role.name) > 1:
                refuse("ROLES", role.name, f"Two roles are called {role.name!r}. Rename one.")
            for need in (need for need in role.needs if need not in names):
                refuse(
                    "ROLES",
                    need,
                    f"{role.name} needs {need!r}, which is not a role. {hint(need, names)}",
                )
            own = [tool.tool_name for tool in role.tools]
            for name in (name for name in role.ask_first if name not in own):
                refuse(
                    "ROLES",
                    name,
                    f"ask_first names {name!r}, which is not one of {role.name}'s tools. "
                    f"{hint(name, own)}",
                )
            self._check_functions(role)
            for index, tool in enumerate(role.tools):
                if tool.tool_name in (*_OURS, *(f"ask_{name}" for name in names)):
                    refuse(
                        "ROLES",
                        role.name,
                        f"The name {tool.tool_name} is reserved for a tool that the patterns add. "
                        "Rename your tool.",
                    )
                if tool.tool_spec != self.tools[tool.tool_name].tool_spec:
                    refuse(
                        "ROLES",
                        role.name,
                        f"Two different tools are called {tool.tool_name}. Rename one.",
                    )
                role.tools[index] = self.tools[tool.tool_name]
        for roles in self.file.keep_from.values():
            for name in (name for name in roles if name not in names):
                refuse(
                    "KEEP_FROM",
                    name,
                    f"KEEP_FROM names {name!r}, which is not a role. {hint(name, names)}",
                )

    def _check_functions(self, role: Role) -> None:
        refuse, names = partial(self.file.refuse, "ROLES", role.name), [r.name for r in self.roles]
        for name, function in role.ask_first.items() if isinstance(role.ask_first, dict) else ():
            if not is_plain_function(function, 1):
                refuse(f"In ask_first, give {name} a synchronous function: lambda arguments: ...")
            takes = schema_of(self.tools[name].tool_spec).get("properties", {})
            for key in (key for key in _keys_read_by(function) if takes and key not in takes):
                refuse(f"ask_first reads {key!r}, which {name} does not take. {hint(key, takes)}")
        if role.approver is not None and not is_plain_function(role.approver, 1):
            refuse(f"Give {role.name}'s `approver` a synchronous function: lambda user: ...")
        for option, function in {"when": role.when, "each": role.each}.items():
            if function is None:
                continue
            own = f"{role.name}'s `{option}`"
            if not is_plain_function(function, 1):
                refuse(f"Give {own} a synchronous function: lambda reports: ...")
            for key in (key for key in _keys_read_by(function) if key != "user"):
                if key not in names:
                    refuse(f"{own} reads {key!r}, which is not a role. {hint(key, names)}")
                if option == "each" and key not in role.needs:
                    refuse(f"{own} reads the {key}'s report. Add {key!r} to its `needs`.")

    def _turns(self, case: str, given: Any) -> list[Turn]:
        turns = list(given) if isinstance(given, list | tuple) else [given]
        if not turns or not all(isinstance(turn, Turn) for turn in turns):
            self.file.refuse(
                "CASES", case, f"The case {case!r} must be a Turn(...), or a list of them."
            )
        if len(turns) + sum(len(batch) for turn in turns for batch in batches_of(turn)) > MAX_STEPS:
            self.file.refuse(
                "CASES", case, f"{case} has over {MAX_STEPS:,} turns and calls. Shorten it."
            )
        for number, turn in enumerate(turns, 1):
            where = f"In turn {number} of {case}"
            if not (isinstance(turn.message, str) and turn.message.strip()):
                self.file.refuse(
                    "CASES",
                    case,
                    f"{where}, the first argument of Turn must be the user's message, as a string.",
                )
            for step in (step for batch in batches_of(turn) for step in batch):
                if problem := self._problem(step):
                    text = step.role if isinstance(step, Says) else getattr(step, "name", step)
                    self.file.refuse(None, text, f"{where}, {problem}", after=turn.message)
            self._check_retries(where, turn)
        return turns

    def _problem(self, step: Any) -> str | None:
        if isinstance(step, Says):
            if step.role not in (names := [role.name for role in self.roles]):
                return (
                    f"says(...) names {str(step.role)[:40]!r}, which is not a role. "
                    f"{hint(step.role, names)}"
                )
            return self._problem_in_says(step)
        if not isinstance(step, ToolCall):
            return (
                f"{str(step)[:40]!r} is not a call(...) or a says(ROLE, TEXT). "
                "Only the last step, which is the reply to the user, may be a plain string."
            )
        if not (tool := self.tools.get(step.name or "")):
            return f"no role has the tool {step.name!r}. {hint(step.name or '', self.tools)}"
        takes = schema_of(tool.tool_spec).get("properties", {})
        if unknown := unknown_arguments(tool.tool_spec, step.arguments):
            return f"{step.name} has no argument {unknown[0]!r}. {hint(unknown[0], takes)}"
        if not step.must_fail and (reason := misfit(tool, dict(step.arguments), in_short=True)):
            return f"the arguments do not fit {step.name}({', '.join(takes)}): {reason}"
        has_a_result = step.stub or (step.answer and not step.answer.allows)
        if step.name in self.effects and not has_a_result:
            return (
                f"{step.name} is in EFFECTS, so it is never run. Add .returns(...) to the call, "
                "with the result that it would give."
            )
        if step.name not in self.lookups and not has_a_result:
            return (
                f"the call of {step.name} has no result. No tool has been run. Add .returns(...) "
                "to the call. Or, if the tool only reads and is safe to run, set LOOKUPS = "
                f"{self._to_run(step)!r}"
            )
        owners = [role for role in self.roles if tool in role.tools]
        may_ask = any(
            step.name in r.ask_first or {"hooks", "interventions", "plugins"} & set(r.own_options)
            for r in owners
        )
        if all(step.name in role.ask_first for role in owners):
            waits = any(r.approval.waits(step.name or "", dict(step.arguments)) for r in owners)
            if step.answer and not waits and not any("hooks" in r.own_options for r in owners):
                return (
                    f"{step.name} is marked as approved or rejected, but the condition in "
                    "ask_first is false for this call. Remove .approved() or .rejected(), or "
                    "change the condition."
                )
        if step.answer and not may_ask:
            fix = f"Give {owners[0].name} ask_first=[{step.name!r}]."
            return (
                f"{step.name} is marked as approved or rejected, but no role asks for approval of "
                f"that tool. {fix}"
            )
        return None

    def _to_run(self, step: ToolCall) -> list[str]:
        """Return every tool that the cases give no result for, so that one line fixes the file."""
        cases = (listed(case) for case in self.file.mapping("CASES").values())
        turns = (turn for case in cases for turn in case if isinstance(turn, Turn))
        steps = (
            s for turn in turns for b in batches_of(turn) for s in b if isinstance(s, ToolCall)
        )
        names = {s.name or "" for s in (step, *steps) if not s.stub and not s.answer}
        return sorted((names & self.tools.keys() | self.lookups) - self.effects)

    def _check_retries(self, where: str, turn: Turn) -> None:
        """Refuse an example that retries a side effect whose outcome is unknown."""
        unknown: list[tuple[Any, Any]] = []
        for step in (s for batch in batches_of(turn) for s in batch if isinstance(s, ToolCall)):
            if (step.name, step.arguments) in unknown:
                why = (
                    "An app will not repeat a side effect that may already have gone through. If "
                    "the first call changed nothing, have it raise NotMade, from strands_team."
                )
                problem = f"{where}, {step.name} is tried again after an error. {why}"
                self.file.refuse(None, step.name, problem, after=turn.message)
            error = step.stub and step.stub.error
            if step.name in self.effects and error and not isinstance(error, NotMade):
                unknown.append((step.name, step.arguments))

    def _problem_in_says(self, said: Says) -> str | None:
        kind = next(r for r in self.roles if r.name == said.role).own_options.get(_TYPE)
        is_text = isinstance(said.text, str) and said.text.strip()
        if not kind:
            return (
                None
                if is_text
                else f"the text of the {said.role}'s `says` must be a string that is not empty."
            )
        try:
            passed_on = kind.model_validate_json(said.text).model_dump_json()
        except ValidationError as error:
            first = error.errors()[0]
            why = f" ({first['loc'][0]}: {first['msg']})" if first["loc"] else ""
            fix = f"Write it as {kind.__name__}(...).model_dump_json()."
            return (
                f"the {said.role}'s `says` must be JSON that fits its "
                f"structured_output_model{why}. {fix}"
            )
        for role in (role for role in self.roles if role.when):
            with suppress(Exception):
                assert role.when
                as_written, really = (Reports({said.role: t}) for t in (said.text, passed_on))
                if bool(role.when(as_written)) != bool(role.when(really)):
                    return (
                        f"{role.name}'s `when` will receive the {said.role}'s report as "
                        f"{passed_on[:80]}, which changes its result. Write the condition for "
                        "that exact text."
                    )
        return None


def _keys_read_by(function: Any) -> list[str]:
    """Return the keys that a function reads when every value is an empty string."""
    noting = Reports()
    with suppress(Exception):
        function(noting)
    return noting.read


def batches_of(turn: Turn) -> list[list[Any]]:
    return [[step for step, _ in batch] for batch in in_lanes(turn, 0)]


def in_lanes(turn: Turn, number: int) -> Iterator[list[tuple[Any, Lane]]]:
    """Yield the turn's batches of parallel steps, each step with its lane.

    A list nested in a list is a lane, and each batch takes the next step of every lane.
    """
    steps = turn.steps[:-1] if reply_of(turn) is not None else turn.steps
    for place, parts in enumerate(map(_listed, steps)):
        has_lanes = any(isinstance(part, list | tuple) for part in parts)
        for row in zip_longest(*map(_listed, parts), fillvalue=()):
            lanes = ((s, (number, place, n)) for n, some in enumerate(row) for s in _listed(some))
            if batch := [(step, lane if has_lanes else None) for step, lane in lanes]:
                yield batch


def _listed(step: Any) -> list[Any]:
    return list(step) if isinstance(step, list | tuple) else [step]


def reply_of(turn: Turn) -> str | None:
    return turn.steps[-1] if turn.steps and isinstance(turn.steps[-1], str) else None
