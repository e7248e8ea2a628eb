"""Reads AS_IT_RAN, which `draft` writes: the figures of the run that each case came from."""

from collections.abc import Callable, Iterator

from pydantic import BaseModel, PositiveInt, ValidationError

from strands_testkit import Request

from ...engine.job import AsItRan
from .example import Example
from .user_file import UserFile


class _Agent(BaseModel):
    has: list[str] = []
    called: list[str] = []
    """The tools of which it saw every result."""
    told: list[str] = []


class _Kept(BaseModel):
    nearest: str
    model_calls: PositiveInt
    input_tokens: PositiveInt
    output_tokens: int
    peak_tokens: int
    at_four_characters: tuple[PositiveInt, int]
    model: str = ""
    from_turn: PositiveInt = 1
    estimated: bool = False
    lacks: str = ""
    agents: dict[str, _Agent] = {}


def as_it_ran(
    file: UserFile, case: str, example: Example, counts_as: Callable[[str, str, Request], bool]
) -> AsItRan | None:
    if not (given := file.mapping("AS_IT_RAN").get(case)):
        return None
    try:
        kept = _Kept.model_validate(given)
    except ValidationError:
        file.refuse("AS_IT_RAN", case, "AS_IT_RAN is not as `draft` wrote it. Delete it.")
    leaks = list(dict.fromkeys(_leaks(kept, example, counts_as)))
    return AsItRan(**kept.model_dump(exclude={"agents"}), leaks=leaks)


def _leaks(
    kept: _Kept, example: Example, counts_as: Callable[[str, str, Request], bool]
) -> Iterator[tuple[str, str]]:
    team, calls = example.team, [step.call for step in example.steps if step.call]
    for name, agent in kept.agents.items():
        texts = [*agent.told, *(call.text for call in calls if call.tool in agent.called)]
        is_alone = len(kept.agents) == 1  # Then it did the work of every role.
        request = Request("", [], [{"name": tool} for tool in agent.has])
        for fact in (fact for fact in team.facts if any(map(fact.is_in, texts))):
            if any(
                is_alone or counts_as(r, name, request) for r in team.keep_from.get(fact.label, ())
            ):
                yield fact.label, name
