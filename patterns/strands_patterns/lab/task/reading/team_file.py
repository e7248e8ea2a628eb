"""Reads a file with ROLES and CASES. Every mistake that can be is found before any tool runs."""

import inspect
import re
from collections.abc import Sequence
from copy import copy
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

from strands import Agent

from strands_scenarios.task import Role, Turn
from strands_testkit import OfflineModel
from strands_testkit.schemas import misfit, schema_of, unknown_arguments
from strands_testkit.steps import HANDOFF, ToolCall

from ...catalog import LEADS, PATTERNS
from .user_file import UserFile, hint

MAX_STEPS = 5000

_NOT_OPTIONS = {"self", "model", "name", "system_prompt", "tools"}


class TeamFile:
    def __init__(self, file: UserFile) -> None:
        self.file = file
        self.keepers: list[Agent] = []
        """An agent for each role, which holds its tools. An MCP client stays open as long."""
        self.roles = [self._with_its_tools(role) for role in self._roles()]
        self.tools = {tool.tool_name: tool for role in self.roles for tool in role.tools}
        self._check_roles()
        given = file.names.get("EFFECTS", ())
        listed = given if isinstance(given, list | tuple | set) else [given]
        self.effects = {str(getattr(effect, "tool_name", effect)) for effect in listed}
        for name in sorted(self.effects - set(self.tools)):
            file.refuse(
                "EFFECTS",
                name,
                f"EFFECTS names {name!r}, which is no role's tool. {hint(name, self.tools)}",
            )
        self.wirings = file.mapping("WIRINGS")
        for name in (name for name, function in self.wirings.items() if not callable(function)):
            file.refuse(
                "WIRINGS", name, f"WIRINGS[{name!r}] must be a function of (roles, model_for)."
            )
        self.cases = {
            name: self._turns(name, case)
            for name, case in file.mapping("CASES", required=True).items()
        }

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
            refuse(f"A role's name has up to 50 letters, digits, - and _. Rename {role.name!r}.")
        if role.name in LEADS:
            refuse(f"The patterns call an agent of their own {role.name!r}. Rename that role.")
        if not (isinstance(role.prompt, str) and role.prompt.strip()):
            refuse(f"Give {role.name} a prompt: Role(name, prompt, tools=[...]).")
        known = set(inspect.signature(Agent.__init__).parameters) - _NOT_OPTIONS
        for option in (option for option in role.own_options if option not in known):
            fix = (
                "Give it with --model ROLE=SPEC."
                if option == "model"
                else hint(option, [*known, "tools", "needs"])
            )
            refuse(f"{role.name} cannot take the option {option!r}. {fix}")
        for plain in (t for t in role.tools if inspect.isfunction(t) or inspect.ismethod(t)):
            refuse(f"{plain.__name__} is a plain function. Put @tool above it.")
        try:
            keeper = Agent(OfflineModel(str), tools=role.tools, callback_handler=None)
        except ValueError as error:
            refuse(f"The tools of {role.name} cannot be loaded: {error}")
        self.keepers.append(keeper)
        loaded = copy(role)
        loaded.tools = list(keeper.tool_registry.registry.values())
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
                    f"ask_first names {name!r}, which is not {role.name}'s tool. {hint(name, own)}",
                )
            for index, tool in enumerate(role.tools):
                if tool.tool_name in (HANDOFF, "run_workflow", *(f"ask_{name}" for name in names)):
                    refuse(
                        "ROLES",
                        role.name,
                        f"The patterns have a tool called {tool.tool_name}. Rename yours.",
                    )
                if tool.tool_spec != self.tools[tool.tool_name].tool_spec:
                    refuse(
                        "ROLES",
                        role.name,
                        f"Two different tools are called {tool.tool_name}. Rename one.",
                    )
                role.tools[index] = self.tools[tool.tool_name]
        try:
            TopologicalSorter({role.name: role.needs for role in self.roles}).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            fix = "Take one out: a role may still work again later in a turn."
            refuse("ROLES", cycle[0], f"`needs` has a cycle: {' -> '.join(cycle)}. {fix}")
        for roles in self.file.keep_from.values():
            for name in (name for name in roles if name not in names):
                refuse(
                    "KEEP_FROM",
                    name,
                    f"KEEP_FROM names {name!r}, which is not a role. {hint(name, names)}",
                )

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
                    "CASES", case, f"{where}, start with what the user says, in quotes."
                )
            for step in (step for batch in batches_of(turn) for step in batch):
                if problem := self._problem(step):
                    self.file.refuse(
                        None, getattr(step, "name", step), f"{where}, {problem}", after=turn.message
                    )
        return turns

    def _problem(self, step: Any) -> str | None:
        if not isinstance(step, ToolCall):
            return (
                f"{str(step)[:40]!r} is not a call(...). Only the last step may be text: the reply."
            )
        if not (tool := self.tools.get(step.name or "")):
            return f"no role has the tool {step.name!r}. {hint(step.name or '', self.tools)}"
        takes = schema_of(tool.tool_spec).get("properties", {})
        if unknown := unknown_arguments(tool.tool_spec, step.arguments):
            return f"{step.name} has no argument {unknown[0]!r}. {hint(unknown[0], takes)}"
        if not step.must_fail and (problem := misfit(tool, dict(step.arguments))):
            reason = re.sub(r"\[type=.*|For further information.*|Validation failed.*", "", problem)
            return f"the arguments do not fit {step.name}({', '.join(takes)}): {reason}"
        if (
            step.name in self.effects
            and not step.stub
            and not (step.answer and not step.answer.allows)
        ):
            return (
                f"{step.name} is an effect, so it is never run. Add .returns(...) with its result."
            )
        owners = [role for role in self.roles if tool in role.tools]
        may_ask = any(
            step.name in r.ask_first or {"hooks", "interventions", "plugins"} & set(r.own_options)
            for r in owners
        )
        if step.answer and not may_ask:
            fix = f"Give {owners[0].name} ask_first=[{step.name!r}]."
            return f"a person answers for {step.name}, but nothing asks. {fix}"
        return None


def batches_of(turn: Turn) -> list[list[Any]]:
    steps = turn.steps[:-1] if reply_of(turn) is not None else turn.steps
    return [
        list(step) if isinstance(step, list | tuple) else [step]
        for step in steps
        if step not in ([], ())
    ]


def reply_of(turn: Turn) -> str | None:
    return turn.steps[-1] if turn.steps and isinstance(turn.steps[-1], str) else None
