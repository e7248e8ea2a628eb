"""Turns a file's cases into examples in which every call has a result."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from strands_scenarios.task import Says
from strands_testkit.model.request import to_json

from .example import Example
from .shape import Shape, shape_of
from .steps import ResolvedTurn
from .team_file import TeamFile, batches_of
from .tools import intercept, outlined, really_run, resolve
from .user_file import UserFile


def opened(file: UserFile) -> TeamFile:
    """Read the file and intercept its tools, so that none runs unless we allow it."""
    team = TeamFile(file)
    for name, tool in team.tools.items():
        intercept(tool, may_run=name in team.lookups)
    return team


def shape_in(team: TeamFile) -> Shape:
    """Return the shape of all the cases together, so that they share one wiring. No tool runs."""
    return shape_of(team.team, [turn for case in team.cases for turn in outlined(team, case)])


def examples_of(team: TeamFile, cases: Sequence[str]) -> dict[str, Example]:
    """Return an example for each of these cases. This really runs their LOOKUPS."""
    file, texts = team.file, list(_written(team))
    resolved: dict[str, list[ResolvedTurn]] = {}
    steps = (s for case in team.cases.values() for t in case for b in batches_of(t) for s in b)
    has_more = any(not isinstance(step, Says) and not step.stub for step in steps)
    # A fact may appear only in another case's results, so resolve other cases while one is missing.
    for case in [*cases, *team.cases] if has_more else ():
        if case not in resolved and (
            case in cases or any(fact.missing_from(texts) for fact in file.facts.values())
        ):
            resolved[case] = resolve(team, case)
            texts += [call.text for turn in resolved[case] for call in turn.calls]
    for label, fact in file.facts.items():
        for missing in fact.missing_from(texts):
            what = f"The fact {label!r}" if len(fact.texts) == 1 else f"{missing!r} of {label!r}"
            is_text = isinstance(missing, str)
            fix = "Check how it is spelt in FACTS." if is_text else "Check its regular expression."
            problem = f"{what} is in no prompt, message or result, so no agent could see it."
            file.refuse("FACTS", label, f"{problem} {fix}")
    ran = really_run([turn for turns in resolved.values() for turn in turns])
    if ran and file.scenario == file.path:
        note = "These LOOKUPS really ran, once for each call in the example: %s."
        logging.getLogger(__name__).warning(note, ", ".join(ran))
    settled = replace(team.team, facts=[fact.settled(texts) for fact in team.team.facts])
    return {case: Example(settled, resolved.get(case) or resolve(team, case)) for case in cases}


def _written(team: TeamFile) -> Iterator[str]:
    """Yield each text in the file itself that an agent could be shown."""
    yield team.team.instructions
    yield from (role.prompt for role in team.roles)
    for turn in (turn for turns in team.cases.values() for turn in turns):
        yield turn.message
        for step in (step for batch in batches_of(turn) for step in batch):
            if isinstance(step, Says):
                yield step.text
            elif step.stub:
                yield to_json(step.stub.value) + str(step.stub.error)
