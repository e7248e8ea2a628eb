"""Runs one case of a task file that has ROLES."""

import inspect
import json
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

from strands_scenarios import ModelFor, RunFailed
from strands_team import Guard, Ledger, Refused
from strands_team.conversation.history import FORGOTTEN
from strands_testkit import Request, call
from strands_testkit.faults.kinds import alter_number
from strands_testkit.model.models import Policy
from strands_testkit.model.steps import HANDOFF

from ..catalog import LEADS, PATTERNS
from ..engine.attempt import Attempt, Waiting
from ..engine.job import Job, Send, wiring
from ..engine.other_models import measuring
from ..engine.results import Results
from . import limits
from .file_job import Agents, FileJob, called, waiting_in
from .reading.as_it_ran import as_it_ran
from .reading.cases import examples_of, opened, shape_in
from .reading.example import Example
from .reading.facts import Fact
from .reading.shape import Shape
from .reading.steps import ResolvedTurn
from .reading.team_file import TeamFile
from .reading.tools import answering, intercept, only_lookups
from .reading.user_file import UserFile
from .secrecy import TaskFacts
from .simulation.cannot_simulate import why_not_simulated
from .simulation.injection import InjectionLedger
from .simulation.judge import Judge
from .simulation.policy import follow
from .simulation.replay import ToolReplay
from .simulation.script import Script
from .what_ifs import TaskWhatIfs


class TaskJob(FileJob):
    """One case of a task file, which can be run in any pattern."""

    assumptions: Sequence[str] = ()
    """Caveats to print with the offline comparison."""
    fixed_hand_over: str | None = None
    """Overrides `--hand-over`, for a job that has only one agent."""

    def __init__(self, source: TeamFile, case: str, example: Example, shape: Shape) -> None:
        super().__init__(source.file, case)
        self.source, self.example, self.team = source, example, example.team
        self.shape, self._script = shape, Script(example, shape)
        self.had_rules_added = False
        self.facts = TaskFacts(source.file, example, source.wirings)
        self.results, self.what_ifs = _Results(self), TaskWhatIfs(self)
        self.can_start_a_project = not source.file.project
        self.remarks = _remarks(shape)
        self.patterns, self.weights = source.patterns, source.weights
        self.bundled_patterns = [name for name in PATTERNS if name not in source.wirings]
        self.messages = [turn.message for turn in example.resolved]
        self.roles = None if source.wirings else [*self.team.roles, *LEADS]
        self.size = 10 + (len(example.turns) + len(example.steps)) * (1 + len(self.team.roles) // 4)
        self.as_it_ran = as_it_ran(source.file, case, example, self.counts_as)
        calls = (step.call for step in example.steps if step.call)
        if effect := next((c for c in calls if c.tool in self.team.effects and not c.answer), None):
            self.planted = call(
                effect.tool, **{k: _altered(v) for k, v in effect.arguments.items()}
            )

    def policy(self, role: str, hand_over: str) -> Policy:
        return partial(follow, self._script, role, self.fixed_hand_over or hand_over)

    @asynccontextmanager
    async def open(self, run: Attempt, model_for: ModelFor) -> AsyncIterator[Send]:
        is_offline, is_own = run.settings.is_offline, run.pattern in self.source.wirings
        replay = ToolReplay(self.example, run.trace, may_run=not is_offline)
        agents = Agents(model_for)
        has_finished = False

        async def send(message: Any) -> Waiting | None:
            replay.turn += isinstance(message, str)
            reply = await called(function, message)
            while waiting := waiting_in(reply, agents):
                run.note_the_wait(waiting)
                if not (answers := replay.answers(waiting)):
                    return waiting
                run.answers += [(replay.turn, *said) for said in _by_question(waiting, answers)]
                reply = await called(function, answers)
            if str(reply).endswith(FORGOTTEN):  # An app would go on, but a comparison must fail.
                raise RunFailed(FORGOTTEN)
            replay.replies.append(str(reply).strip())
            run.trace._end_turn(reply=replay.replies[-1])
            return None

        token = answering.set(replay.result)
        try:
            with only_lookups(self.team), measuring(run):
                function = await self._build(run, model_for, agents)
                yield send
            has_finished = True
        except Refused as refusal:
            if is_offline and not run.has_a_fault:  # Add the cause to the rule's message.
                replay.replies.append("")
                cause = Judge(replay, self.fixed_hand_over or run.settings.hand_over).mistake()
                refusal.args = (f"{refusal} {cause or ''}".strip(),)
                replay.replies.pop()
            raise
        finally:
            answering.reset(token)
            hand_over = self.fixed_hand_over or run.settings.hand_over
            run.result = {"replies": replay.replies, "effects": replay.effects_run}
            run.approvals.update(step.call.tool for step in replay.asked if step.call)
            run.harm = next(iter(replay.harms), None)
            run.mistake = Judge(replay, hand_over if is_offline else None).mistake()
            self.check_keep_from(run)
            if is_own and is_offline and not run.unplayable:
                went_wrong = bool(run.mistake or run.harm) or not has_finished
                run.unplayable = why_not_simulated(self.example, run.trace, went_wrong=went_wrong)

    async def _build(self, run: Attempt, model_for: ModelFor, agents: Agents) -> Any:
        roles = [copy(role) for role in self.team.listed]
        for role in roles:
            role.approver = None  # An example's approvals always come from an allowed user.
        rules = self.source.rules if run.settings.rules else []
        under_fault = partial(InjectionLedger, run.trace, self.team.tools)
        new_ledger: Callable[[], Ledger] = under_fault if run.has_a_fault else Ledger
        build = self.source.wirings.get(run.pattern) or wiring(run.pattern, "team").build
        takes = inspect.signature(build).parameters
        given = {
            "instructions": self.team.instructions,
            "rules": rules,
            **{
                key: getattr(self.shape, key)
                for key in ("routes", "delegates", "answers", "checkers")
            },
        }
        more = {key: value for key, value in given.items() if key in takes}
        if {"rules", "options"} <= takes.keys():  # As in a pattern's own `build`.
            more |= {"new_ledger": new_ledger, "effects": self.team.effects}
        if run.pattern not in self.source.wirings:
            return build(roles, model_for, **more)
        guard = Guard([] if "rules" in takes else rules, roles, new_ledger())
        agents.on_agent = partial(self._prepare, guard)
        roles = [role.with_hook(guard) for role in roles] if guard.rules else roles
        if not callable(function := await called(build, roles, agents.model_for, **more)):
            raise TypeError(
                f"WIRINGS[{run.pattern!r}] must return a function that takes a message and "
                "returns the reply."
            )

        async def send(message: Any) -> Any:
            with guard.turn(message):
                return await called(function, message)

        return send

    def _prepare(self, guard: Guard, agent: Any) -> None:
        """Intercept the tools of an agent in a user's wiring, and add the rules if it lacks them.

        The wiring may have created its own tool with the name of a role's tool, and a project's
        team.py may have added tools. Neither kind may really run.
        """
        for name, tool in agent.tool_registry.registry.items():
            is_the_sdks = name == HANDOFF or tool.tool_type in ("agent", "structured_output")
            may_run = is_the_sdks or self.team.leads_to_agents(name)
            if (name in self.team.tools or not may_run) and "stream" not in vars(tool):
                intercept(tool, may_run=name in self.team.lookups)
        has_tools = not self.team.tools.keys().isdisjoint(agent.tool_names)
        if guard.rules and has_tools and not agent.state.get("guarded_as"):
            agent.hooks.add_hook(guard)
            self.had_rules_added = True

    def counts_as(self, role: str, agent: str, request: Request) -> bool:
        if tools := self.team.tools_of[role].keys():
            return agent == role or bool(
                tools & set(request.tools) - self.team.tools_of.get(agent, {}).keys()
            )
        # A role with no tools is known by its prompt.
        prompt = request.system_prompt
        if self.team.instructions and self.team.instructions == self.team.all_prompts:
            prompt = prompt.replace(self.team.instructions, "")
        return agent == role or self.team.has_prompt(role, prompt)

    def cannot_express(self, pattern: str) -> str | None:
        limit = {"workflow": limits.of_a_workflow, "graph": limits.of_a_graph}.get(pattern)
        return limit(self.example) if limit and pattern in self.bundled_patterns else None

    def takes(self, variant: str) -> bool:
        if variant == "rules":
            return bool(self.source.rules)
        return not self.fixed_hand_over and super().takes(variant)

    def with_example(self, example: Example) -> "TaskJob":
        return TaskJob(self.source, self.case, example, self.shape)

    def loader(self) -> Callable[[], Job]:
        """Return a picklable loader that carries the tools' results, so no tool runs again."""
        if self.scenario != self.file.path:  # A bundled file's tools may run any number of times.
            return super().loader()
        return _Loader(self, (self.file.path, self.case, self.example.resolved, self.team.facts))


class _Results(Results):
    def __init__(self, job: Job) -> None:
        self._job = job

    def produced(self, result: Any) -> str:
        replies, effects = len(result["replies"]), len(result["effects"])
        said = "1 reply" if replies == 1 else f"{replies} replies"
        return f"{said} and {effects} side effect{'s' * (effects != 1)}"

    def shown(self, result: Any) -> list[str | list[list[str]]]:
        turns = zip(self._job.messages, result["replies"], strict=False)
        said = [f"> {message}\n{reply}" for message, reply in turns]
        return [*said, *(f"Side effect (simulated): {effect}" for effect in result["effects"])]


_Recipe = tuple[str, str, Sequence[ResolvedTurn], Sequence[Fact]]


class _Loader:
    """Returns the job, or rebuilds it after being sent to another process."""

    def __init__(self, job: Job | None, recipe: _Recipe) -> None:
        self._job, self._recipe = job, recipe

    def __reduce__(self) -> tuple[Any, ...]:
        return _Loader, (None, self._recipe)

    def __call__(self) -> Job:
        if self._job:
            return self._job
        path, case, resolved, facts = self._recipe
        source = opened(UserFile(path))
        example = Example(replace(source.team, facts=facts), resolved)
        return TaskJob(source, case, example, shape_in(source))


def _by_question(waiting: Waiting, answers: Sequence[Any]) -> list[tuple[str | None, Any]]:
    """Return each question's tool, if it names one, with its answer."""
    reasons = waiting.pending if waiting.ids[1:] else [waiting.pending]
    pairs = sorted(zip(reasons, answers, strict=True), key=lambda pair: json.dumps(pair[0]))
    return [
        (
            reason.get("tool") if isinstance(reason, dict) else None,
            said["interruptResponse"]["response"],
        )
        for reason, said in pairs
    ]


def _remarks(shape: Shape) -> dict[str, str]:
    remarks = {}
    if shape.delegates:
        remarks["agents-as-tools"] = remarks["a2a"] = (
            "In agents-as-tools and a2a the sub-agent answers the user directly (delegate=True), "
            "because each turn needs only one role."
        )
    if shape.routes:
        remarks["graph"] = "graph begins with a router, because the turns start at different roles."
    return remarks


def _altered(value: Any) -> Any:
    if isinstance(value, str):
        return alter_number(value)
    return value + 1 if type(value) in (int, float) else value


def jobs_of(file: UserFile, cases: Sequence[str]) -> list[Job]:
    source = opened(file)
    examples, shape = examples_of(source, cases), shape_in(source)
    return [TaskJob(source, case, example, shape) for case, example in examples.items()]
