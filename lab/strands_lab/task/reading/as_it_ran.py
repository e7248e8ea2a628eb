"""Reads AS_IT_RAN, where `draft` stores the figures of the real run behind each case."""

from collections.abc import Iterator

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, TypeAdapter

from strands_testkit import Request

from ...engine.as_it_ran import AgentUsage, AsItRan
from ...profiler.breakdown import Part
from ...profiler.changes import Findings
from .attachments import Attachments, CountsAs
from .example import Example
from .user_file import UserFile

_FINDINGS = TypeAdapter(Findings)
_CHANGED = "{} is not in the format that `draft` writes. Delete it, or run `draft` again."


class _Agent(BaseModel):
    has: list[str] = []
    called: list[str] = []
    """The tools that only this agent called, so that it saw all their results."""
    told: list[str] = []
    model: str = ""
    tokens: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt, NonNegativeInt] | None = None
    """Input tokens, output tokens, and the input tokens read from and written to the cache."""
    attachments: dict[int, NonNegativeInt] = {}
    """For each turn, the tokens of the images and documents in the agent's message."""


class _StoredFigures(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    nearest: str
    model_calls: PositiveInt
    input_tokens: PositiveInt
    output_tokens: NonNegativeInt
    peak_tokens: int
    at_four_characters: tuple[PositiveInt, int]
    from_turn: PositiveInt = 1
    estimated: bool = False
    lacks: str = ""
    parts: dict[Part, int] = {}
    saving: float = Field(0, lt=1)
    avoidable_calls: NonNegativeInt = 0
    avoidable_share: float = Field(0, ge=0, lt=1)
    agents: dict[str, _Agent] = {}
    attachments_of_tools: dict[str, NonNegativeInt] = {}


def as_it_ran(file: UserFile, case: str, example: Example, counts_as: CountsAs) -> AsItRan | None:
    if not (given := file.mapping("AS_IT_RAN").get(case)):
        return None
    try:
        kept = _StoredFigures.model_validate(given)
    except ValueError:
        file.refuse("AS_IT_RAN", case, _CHANGED.format("AS_IT_RAN"))
    try:
        findings = _FINDINGS.validate_python(file.names.get("AS_IT_RAN_FINDINGS", {}))
    except ValueError:
        file.refuse("AS_IT_RAN_FINDINGS", None, _CHANGED.format("AS_IT_RAN_FINDINGS"))
    roles = example.team.roles
    usage = [
        AgentUsage(name, name in roles, agent.model, *agent.tokens)
        for name, agent in kept.agents.items()
        if agent.tokens
    ]
    attached: dict[int, dict[str | None, int]] = {}
    for name, agent in kept.agents.items():
        for turn, tokens in agent.attachments.items():
            attached.setdefault(turn, {})[name if name in roles else None] = tokens
    figures = kept.model_dump(exclude={"agents", "attachments_of_tools"})
    if not findings.largest_first:  # The user deleted the findings, so claim no saving.
        figures |= {"saving": 0, "avoidable_calls": 0, "avoidable_share": 0}
    return AsItRan(
        **figures,
        leaks=list(dict.fromkeys(_leaks(kept, example, counts_as))),
        usage=usage or [AgentUsage("", False, "", kept.input_tokens, kept.output_tokens)],
        findings=findings,
        attachments=Attachments(attached, kept.attachments_of_tools, counts_as),
    )


def _leaks(
    kept: _StoredFigures, example: Example, counts_as: CountsAs
) -> Iterator[tuple[str, str]]:
    team, calls = example.team, [step.call for step in example.steps if step.call]
    for name, agent in kept.agents.items():
        texts = [*agent.told, *(call.text for call in calls if call.tool in agent.called)]
        is_alone = len(kept.agents) == 1  # A lone agent did the work of every role.
        request = Request("", [], [{"name": tool} for tool in agent.has])
        for fact in (fact for fact in team.facts if any(map(fact.is_in, texts))):
            if any(
                is_alone or counts_as(r, name, request) for r in team.keep_from.get(fact.label, ())
            ):
                yield fact.label, name
