"""One case of a file with ROLES, as a job."""

import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from strands_scenarios import ModelFor
from strands_testkit import Request, call
from strands_testkit.calls import readings
from strands_testkit.faults import alter_number
from strands_testkit.model import Policy
from strands_testkit.request import CHARACTERS_PER_TOKEN, to_json

from ..catalog import LEADS, ONE_AGENT, PATTERNS
from ..engine.job import Growth, Job, Send, Waiting, wiring
from ..engine.run import Run
from . import growth
from .playing.judge import Judge
from .playing.knowledge import Script
from .playing.policy import follow
from .reading.steps import Example, Played
from .reading.team_file import TeamFile, batches_of
from .reading.tools import answering, play, really_run, take_over
from .reading.user_file import Agents, FileJob, UserFile, called, waiting_in


class ExampleJob(FileJob):
    has_colleagues = True

    def __init__(self, team: TeamFile, case: str, played: Sequence[Played]) -> None:
        super().__init__(team.file, case)
        self.team, self.example = team, Example(team.roles, played, team.file.facts.values())
        self._script = Script(self.example)
        self.patterns = team.patterns
        self.bundled_patterns = [name for name in PATTERNS if name not in team.wirings]
        self.messages = [turn.message for turn in played]
        self.roles = None if team.wirings else [*self.example.roles, *LEADS]
        self.size = 10 + (len(played) + len(self.example.steps)) * (1 + len(team.roles) // 4)
        calls = (step.call for step in self.example.steps.values() if step.call)
        if effect := next((c for c in calls if c.tool in team.effects and not c.answer), None):
            planted = {k: _altered(v) for k, v in effect.arguments.items()}
            self.planted = call(effect.tool, **planted)

    def policy(self, role: str, hand_over: str) -> Policy:
        return partial(follow, self._script, role, hand_over)

    @asynccontextmanager
    async def open(self, run: Run, model_for: ModelFor) -> AsyncIterator[Send]:
        team = self.team
        judge = Judge(self.example, team.effects, may_run=not run.settings.is_offline)
        agents = Agents(model_for, self._take_over_copies)

        async def send(message: Any) -> Waiting | None:
            judge.turn += isinstance(message, str)
            reply = await called(function, message)
            while waiting := waiting_in(reply, agents):
                if not (answers := judge.answers(waiting)):
                    return waiting
                reply = await called(function, answers)
            judge.replies.append(str(reply).strip())
            return None

        token = answering.set(judge.result)
        try:
            roles = [copy(role) for role in team.roles]
            if run.pattern in team.wirings:
                function = await called(team.wirings[run.pattern], roles, agents.model_for)
            else:
                function = wiring(run.pattern, "team").build(roles, model_for)
            if not callable(function):
                raise TypeError(f"WIRINGS[{run.pattern!r}] must return a function of the message.")
            yield send
        finally:
            answering.reset(token)
            run.result = {"replies": judge.replies, "effects": judge.effects_made}
            run.harm, run.mistake = next(iter(judge.harms), None), judge.mistake(run.trace)
            run.leaks = self.leaks(run.trace)

    def _take_over_copies(self, agent: Any) -> None:
        """A user's wiring may have made a tool of its own under the name of one of the roles'."""
        for name, tool in agent.tool_registry.registry.items():
            if name in self.team.tools and "stream" not in vars(tool):
                take_over(tool, is_effect=name in self.team.effects)

    def counts_as(self, role: str, agent: str, request: Request) -> bool:
        tools, prompt = self.example.tools[role], self.example.roles[role].prompt
        if tools:
            return agent == role or not set(tools).isdisjoint(request.tools)
        # A role with no tools is known by its prompt, as a whole line or more.
        return agent == role or f"\n{prompt}\n" in f"\n{request.system_prompt}\n"

    def cannot_express(self, pattern: str) -> str | None:
        if (
            pattern == "workflow"
            and pattern in self.bundled_patterns
            and (cycle := self.example.cycle())
        ):
            return f"A DAG cannot express this task, which has a cycle: {' -> '.join(cycle)}."
        return None

    def hands_over_freely(self, pattern: str) -> bool:
        return pattern != ONE_AGENT or pattern in self.team.wirings

    def takes(self, variant: str) -> bool:
        return self.has_colleagues and super().takes(variant)

    def produced(self, result: Any) -> str:
        replies, effects = len(result["replies"]), len(result["effects"])
        said = "1 reply" if replies == 1 else f"{replies} replies"
        return f"{said} and {effects} effect{'s' * (effects != 1)}"

    def shown(self, result: Any) -> list[str | list[list[str]]]:
        said = [
            f"> {message}\n{reply}"
            for message, reply in zip(self.messages, result["replies"], strict=False)
        ]
        return [*said, *(f"Effect, not really run: {effect}" for effect in result["effects"])]

    def growths(self, window: int) -> dict[str, Growth]:
        example, played = self.example, self.example.played

        def at(grow: Callable[[int], Sequence[Played]]) -> Callable[..., Job]:
            return lambda size, folder: ExampleJob(self.team, self.case, grow(size))

        def filling(texts: Sequence[str], most: int) -> int:
            return min(window * CHARACTERS_PER_TOKEN // max(1, sum(map(len, texts))) + 2, most)

        found, turns = {}, len(played)
        if heavy := growth.heavy_calls(played):
            most = max(filling([c.text for c in heavy], 10_000), 2)
            found["payloads"] = Growth(
                "times the payloads", at(partial(growth.with_payloads, played)), 1, (2, 9), most
            )
        if items := growth.items_of(example):
            count = len(items)
            most = max(filling([s.call.text for s in items[:1] if s.call], 200), 3 * count)
            found["items"] = Growth(
                "items",
                at(partial(growth.with_items, example)),
                count,
                (count + 16,),
                most,
                least=count,
            )
        probes = 2 * turns, 4 * turns if turns < 10 else 3 * turns
        found["turns"] = Growth(
            "turns",
            at(partial(growth.with_turns, played)),
            turns,
            probes,
            max(100, probes[1]),
            turns,
            is_curved=True,
        )
        return found

    def project(self, pattern: str, run: Run) -> dict[Path, bytes]:
        from .writing.project import files_of  # Only `new` needs its imports.

        return files_of(self, pattern, run)

    def loader(self) -> Callable[[], Job]:
        """With the results, so that no tool runs again."""
        if self.scenario != self.file.path:  # A bundled file's tools may run any number of times.
            return super().loader()
        return _Loader(self, (self.file.path, self.case, self.example.played))


class _Loader:
    def __init__(self, job: Job | None, recipe: tuple[str, str, Sequence[Played]]) -> None:
        self._job, self._recipe = job, recipe

    def __reduce__(self) -> tuple[Any, ...]:
        return _Loader, (None, self._recipe)

    def __call__(self) -> Job:
        path, case, played = self._recipe
        return self._job or ExampleJob(_team(UserFile(path)), case, played)


def _altered(value: Any) -> Any:
    return (
        alter_number(value)
        if isinstance(value, str)
        else value + 1
        if type(value) in (int, float)
        else value
    )


def _team(file: UserFile) -> TeamFile:
    team = TeamFile(file)
    for name, tool in team.tools.items():
        take_over(tool, is_effect=name in team.effects)
    return team


def jobs_of(file: UserFile, cases: Sequence[str]) -> list[Job]:
    team = _team(file)
    written = [role.prompt for role in team.roles] + [
        t.message for turns in team.cases.values() for t in turns
    ]
    steps = [
        s
        for turns in team.cases.values()
        for turn in turns
        for batch in batches_of(turn)
        for s in batch
    ]
    played: dict[str, list[Played]] = {}

    def is_nowhere(text: str) -> bool:
        results = (
            c.text for turns in played.values() for t in turns for batch in t.batches for c in batch
        )
        return not any(text in plain for part in [*written, *results] for plain in readings(part))

    written += [to_json(step.stub.value) + str(step.stub.error) for step in steps if step.stub]
    # A fact may be in a tool's result, or in another case, so those are played only if need be.
    for case in [*cases, *team.cases] if any(not step.stub for step in steps) else ():
        if case not in played and (case in cases or any(map(is_nowhere, file.facts.values()))):
            played[case] = play(team, case)
    for label, text in file.facts.items():
        if is_nowhere(text):
            file.refuse(
                "FACTS",
                label,
                f"The fact {label!r} is in no prompt, message or result. Copy it exactly from one.",
            )
    if file.scenario == file.path and (
        ran := really_run([t for turns in played.values() for t in turns])
    ):
        logging.getLogger(__name__).warning(
            "Really run, once for each call in the example: %s.", ", ".join(ran)
        )
    return [ExampleJob(team, case, played.get(case) or play(team, case)) for case in cases]
