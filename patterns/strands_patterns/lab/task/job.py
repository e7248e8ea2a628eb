"""One case of a file with ROLES, as a job."""

import inspect
import json
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from strands_scenarios import HAND_OVERS, ModelFor
from strands_scenarios.rules import Guard
from strands_testkit import Request, Trace, call
from strands_testkit.faults.kinds import alter_number
from strands_testkit.model.models import Policy

from ..catalog import LEADS, ONE_AGENT, PATTERNS
from ..engine.attempt import Attempt, Waiting
from ..engine.job import Growth, Job, Send, wiring
from ..engine.replay import recorded_prompts
from .file_job import Agents, FileJob, called, waiting_in
from .growth import growths_of
from .playing.judge import Judge
from .playing.planted import LedgerUnderFault
from .playing.policy import follow
from .playing.script import Script
from .playing.stage import Stage
from .playing.unplayable import unplayable
from .reading.as_it_ran import as_it_ran
from .reading.cases import examples_of, opened
from .reading.caveats import caveats, hideable, left_to_says
from .reading.example import Example
from .reading.facts import Fact
from .reading.projects import is_project
from .reading.steps import Played
from .reading.team_file import TeamFile
from .reading.tools import answering, effects_stopped, take_over
from .reading.user_file import UserFile
from .reading.values import is_prose


class TaskJob(FileJob):
    method, hand_overs = 2, HAND_OVERS
    fixed_hand_over: str | None = None
    """For a job that has no colleagues to pass anything on to."""
    is_as_released = False

    def __init__(self, source: TeamFile, case: str, example: Example) -> None:
        super().__init__(source.file, case)
        self.source, self.example, self.team = source, example, example.team
        self._script, self._lent_the_rules = Script(example), set[str]()
        self.patterns, self.weights = source.patterns, source.weights
        self.bundled_patterns = [name for name in PATTERNS if name not in source.wirings]
        self.messages = [turn.message for turn in example.played]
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
        stage = Stage(self.example, run.trace, may_run=not is_offline)
        agents = Agents(model_for)
        has_finished = False

        async def send(message: Any) -> Waiting | None:
            stage.turn += isinstance(message, str)
            reply = await called(function, message)
            while waiting := waiting_in(reply, agents):
                if not (answers := stage.answers(waiting)):
                    return waiting
                run.answers += [(stage.turn, said) for said in _by_question(waiting, answers)]
                reply = await called(function, answers)
            stage.replies.append(str(reply).strip())
            return None

        token = answering.set(stage.result)
        try:
            with effects_stopped(self.team.effects):
                function = await self._build(run, model_for, agents)
                yield send
            has_finished = True
        finally:
            answering.reset(token)
            hand_over = self.fixed_hand_over or run.settings.hand_over
            run.result = {"replies": stage.replies, "effects": stage.effects_made}
            run.approvals.update(step.call.tool for step in stage.asked if step.call)
            run.harm = next(iter(stage.harms), None)
            run.mistake = Judge(stage, hand_over if is_offline else None).mistake()
            run.leaks = self.leaks(run.trace)
            if is_own and is_offline:
                went_wrong = bool(run.mistake or run.harm) or not has_finished
                run.unplayable = unplayable(self.example, run.trace, went_wrong=went_wrong)

    async def _build(self, run: Attempt, model_for: ModelFor, agents: Agents) -> Any:
        roles = [copy(role) for role in self.team.listed]
        rules = self.source.rules if run.settings.rules and not self.is_as_released else []
        ledger = LedgerUnderFault(run.trace, self.team.tools) if run.has_a_fault else None
        if run.pattern in self.source.wirings:
            build = self.source.wirings[run.pattern]
            takes = inspect.signature(build).parameters
            given = {"instructions": self.team.instructions, "rules": rules, "ledger": ledger}
            more = {key: value for key, value in given.items() if key in takes}
            guard = Guard([] if "rules" in takes else rules, roles, ledger)
            agents.on_agent = partial(self._prepare, guard)
            if not callable(function := await called(build, guard.roles, agents.model_for, **more)):
                raise TypeError(f"WIRINGS[{run.pattern!r}] must return a function of the message.")
            return guard.around(partial(called, function))
        if (prompts := recorded_prompts(run.settings, run.pattern)) or self.is_as_released:
            from .playing import released

            if self.is_as_released or released.was_used(run.pattern, prompts, roles):
                return released.build(run.pattern, roles, model_for)
        build = wiring(run.pattern, "team").build
        return build(
            roles, model_for, instructions=self.team.instructions, rules=rules, ledger=ledger
        )

    def _prepare(self, guard: Guard, agent: Any) -> None:
        """A user's wiring may have made a tool of its own under the name of one of the roles'."""
        for name, tool in agent.tool_registry.registry.items():
            if name in self.team.tools and "stream" not in vars(tool):
                take_over(tool, is_effect=name in self.team.effects)
        has_tools = not self.team.tools.keys().isdisjoint(agent.tool_names)
        if guard.rules and has_tools and not agent.state.get("guarded_as"):
            agent.hooks.add_hook(guard)
            self._lent_the_rules.add(agent.name)

    def followed(self, trace: Trace) -> Sequence[Fact]:
        return self.team.facts

    def counts_as(self, role: str, agent: str, request: Request) -> bool:
        if tools := self.team.tools_of[role].keys():
            return agent == role or bool(
                tools & set(request.tools) - self.team.tools_of.get(agent, {}).keys()
            )
        # A role with no tools is known by its prompt.
        prompt = request.system_prompt
        if self.team.instructions and self.team.instructions == _all_prompts(self.example):
            prompt = prompt.replace(self.team.instructions, "")
        return agent == role or self.team.has_prompt(role, prompt)

    def cannot_express(self, pattern: str) -> str | None:
        if pattern == "workflow" and pattern in self.bundled_patterns and self.example.cycle:
            cycle = " -> ".join(self.example.cycle)
            return f"A DAG cannot express this task, which has a cycle: {cycle}."
        return None

    def hands_over_freely(self, pattern: str) -> bool:
        return pattern != ONE_AGENT or pattern in self.source.wirings

    def takes(self, variant: str) -> bool:
        if variant == "rules":
            return bool(self.source.rules)
        return not self.fixed_hand_over and super().takes(variant)

    def with_informed_lead(self) -> Job | None:
        has_prose = any(is_prose(turn.reply) for turn in self.example.turns)
        if self.team.instructions or self.fixed_hand_over or not has_prose:
            return None
        team = replace(self.team, instructions=_all_prompts(self.example))
        return TaskJob(self.source, self.case, Example(team, self.example.played))

    def as_released(self) -> Job | None:
        job = copy(self)
        job.is_as_released = True
        return job

    def caveats(self, winner: str) -> list[str]:
        lent = (
            "Your wiring leaves out **role.options, so the lab added the rules. Your app must too."
        )
        return [
            *self.assumptions,
            *caveats(self.example, winner),
            *[lent] * bool(self._lent_the_rules),
            *self.file.caveats,
        ]

    def can_start_with(self, pattern: str | None) -> bool:
        is_one_already = is_project(Path(self.file.path).parent)
        return pattern in self.bundled_patterns and not (self.fixed_hand_over or is_one_already)

    def never_repeated(self) -> Collection[str]:
        return left_to_says(self.example)

    def can_hide(self, fact: str) -> list[str] | None:
        return hideable(self.example, fact)

    def produced(self, result: Any) -> str:
        replies, effects = len(result["replies"]), len(result["effects"])
        said = "1 reply" if replies == 1 else f"{replies} replies"
        return f"{said} and {effects} effect{'s' * (effects != 1)}"

    def shown(self, result: Any) -> list[str | list[list[str]]]:
        turns = zip(self.messages, result["replies"], strict=False)
        said = [f"> {message}\n{reply}" for message, reply in turns]
        return [*said, *(f"Effect, not really run: {effect}" for effect in result["effects"])]

    def growths(self, window: int) -> dict[str, Growth]:
        def job_of(played: Sequence[Played]) -> Job:
            return TaskJob(self.source, self.case, Example(self.team, played))

        return growths_of(self.example, window, job_of)

    def loader(self) -> Callable[[], Job]:
        """With the results, so that no tool runs again."""
        if self.scenario != self.file.path:  # A bundled file's tools may run any number of times.
            return super().loader()
        return _Loader(self, (self.file.path, self.case, self.example.played, self.team.facts))


_Recipe = tuple[str, str, Sequence[Played], Sequence[Fact]]


class _Loader:
    def __init__(self, job: Job | None, recipe: _Recipe) -> None:
        self._job, self._recipe = job, recipe

    def __reduce__(self) -> tuple[Any, ...]:
        return _Loader, (None, self._recipe)

    def __call__(self) -> Job:
        if self._job:
            return self._job
        path, case, played, facts = self._recipe
        source = opened(UserFile(path))
        return TaskJob(source, case, Example(replace(source.team, facts=facts), played))


def _by_question(waiting: Waiting, answers: Sequence[Any]) -> list[Any]:
    questions = map(json.dumps, waiting.pending if waiting.ids[1:] else [waiting.pending])
    pairs = sorted(zip(questions, answers, strict=True), key=lambda pair: pair[0])
    return [answer["interruptResponse"]["response"] for _, answer in pairs]


def _all_prompts(example: Example) -> str:
    return "\n".join(dict.fromkeys(role.prompt for role in example.team.roles.values()))


def _altered(value: Any) -> Any:
    if isinstance(value, str):
        return alter_number(value)
    return value + 1 if type(value) in (int, float) else value


def jobs_of(file: UserFile, cases: Sequence[str]) -> list[Job]:
    source = opened(file)
    return [TaskJob(source, case, example) for case, example in examples_of(source, cases).items()]
