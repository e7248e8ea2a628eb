"""Caveats to print with the advice, about things that an offline run cannot show."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from strands_team.roles import Reports

from ...catalog import ONE_AGENT
from .example import Example
from .steps import ExampleTurn


def caveats(example: Example, winner: str) -> Iterator[str]:
    team = example.team
    for role in dict.fromkeys(step.role for step in example.steps if step.is_implicit):
        yield (
            f"The example does not show what the {role} writes, so the cost of single leaves that "
            f"work out. Add says({role!r}, ...) to the example."
        )
    for role, fact, tool in dict.fromkeys(_reachable_secrets(example)):
        yield f"The {role} also has the tool {tool}, and will see the {fact} if it calls that tool."
    if winner == ONE_AGENT and any(team.loops.values()):
        yield (
            "In single, the agent reviews its own work. Only a run on a real model can show "
            "whether that is good enough."
        )
    if winner == "workflow" and (gated := [n for n, role in team.roles.items() if role.when]):
        yield (
            f"A workflow ignores `when`. It runs the {gated[0]} every time, and relies on the "
            "model to decide whether to act."
        )
    yield from dict.fromkeys(
        doubt for turn in example.turns for doubt in _doubts_about_conditions(example, turn)
    )


def hideable(example: Example, label: str) -> list[str] | None:
    """Return the tools whose results contain a fact, where a `Hide` rule could remove it.

    Return None if hiding would not work, because a step uses the fact or it also has another
    source.
    """
    team = example.team
    fact = next(fact for fact in team.facts if fact.label == label)
    texts = [team.instructions, *(role.prompt for role in team.listed)]
    for turn in example.resolved:
        texts += [
            turn.message,
            turn.reply,
            *(c.key for c in turn.calls),
            *(s.text for s in turn.said),
        ]
    calls = (call for turn in example.resolved for call in turn.calls if fact.is_in(call.text))
    return None if any(map(fact.is_in, texts)) else list(dict.fromkeys(c.tool for c in calls))


def _reachable_secrets(example: Example) -> Iterator[tuple[str, str, str]]:
    """Yield (role, fact, tool) where a role has a tool that returns a fact kept from that role."""
    team = example.team
    for step in example.steps:
        for role, tools in team.tools_of.items() if step.call else ():
            if step.call and role != step.role and step.call.tool in tools:
                facts = (fact for fact in team.kept_from(role) if fact.is_in(step.call.text))
                yield from ((role, fact.label, step.call.tool) for fact in facts)


def _doubts_about_conditions(example: Example, turn: ExampleTurn) -> Iterator[str]:
    """Yield a caveat for each `when` or `each` that the turn does not properly exercise."""
    said: Mapping[str, str] = {
        step.role: step.text or (step.report.text if step.report else "") for step in turn.steps
    }
    for name, role in example.team.roles.items():
        for option, function in {"when": role.when, "each": role.each}.items():
            reports, is_due = Reports({"user": turn.message, **said}), False
            with suppress(Exception):
                is_due = bool(function and function(reports)) and option == "when"
            if unsaid := [read for read in reports.read if said.get(read) == ""]:
                yield (
                    f"The {name}'s `{option}` reads the {unsaid[0]}'s report, which a real model "
                    f"words in its own way. Say in the {unsaid[0]}'s prompt what it must write, "
                    "and add that report to the example with says(...)."
                )
            elif is_due and name not in said and not said.keys().isdisjoint(role.needs):
                yield (
                    f"The {name}'s `when` is true in a turn where the example gives that role no "
                    "work. Check the condition."
                )
