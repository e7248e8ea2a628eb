"""Works out from a task's roles and wiring which agents could ever be shown a fact."""

from collections.abc import Collection, Sequence
from typing import Any

from pydantic import BaseModel

from strands_testkit import Trace
from strands_testkit.model.request import Json

from .file_job import FileFacts
from .reading.caveats import hideable
from .reading.example import Example
from .reading.facts import Fact
from .reading.user_file import UserFile

_PASS_ONLY_REPORTS = "agents-as-tools", "graph", "workflow", "a2a"
"""In these patterns a role can send only its report. A Swarm's hand-off takes any text."""


class TaskFacts(FileFacts):
    """The facts of a task with ROLES.

    We assume that any free text an agent writes can reach every other agent: along a Graph's edges,
    through a lead, or in the reply, which the next turn's agents are shown as history.
    """

    def __init__(self, file: UserFile, example: Example, own_wirings: Collection[str]) -> None:
        super().__init__(file)
        self._example, self._team, self._own_wirings = example, example.team, own_wirings
        self._holders: dict[str, set[str] | None] = {}

    def followed(self, trace: Trace) -> Sequence[Fact]:
        return self._team.facts

    def tools_to_hide_in(self, fact: str) -> list[str] | None:
        return hideable(self._example, fact)

    def can_reach(self, fact: str, agent: str, pattern: str) -> bool | None:
        known = next((one for one in self._team.facts if one.label == fact), None)
        if not known or pattern in self._own_wirings:
            return None
        if fact not in self._holders:
            self._holders[fact] = self._roles_with(known)
        holders = self._holders[fact]
        if holders is None:
            return True
        if not holders:  # The fact appears only in another case.
            return None
        types = map(self._team.report_type, holders)
        if pattern not in _PASS_ONLY_REPORTS or any(_could_hold(kind, known) for kind in types):
            return True
        return None if agent in holders else False

    def _roles_with(self, fact: Fact) -> set[str] | None:
        """Return the roles that get the fact directly, or None if the whole team is given it."""
        team, turns = self._team, self._example.resolved
        if any(map(fact.is_in, [team.instructions, *(turn.message for turn in turns)])):
            return None
        tools = {call.tool for turn in turns for call in turn.calls if fact.is_in(call.text)}
        writers = {said.role for turn in turns for said in turn.said if fact.is_in(said.text)}
        return writers | {
            name
            for name, role in team.roles.items()
            if fact.is_in(role.prompt) or not tools.isdisjoint(team.tools_of[name])
        }


def _could_hold(report_type: type[BaseModel] | None, fact: Fact) -> bool:
    """Return whether a report of this type could contain the fact, or a part of it.

    It could not only if every field is a boolean, a choice among other strings, or a number where
    the fact has no digit.
    """
    if not report_type:
        return True
    schema = report_type.model_json_schema()
    return any(_is_open(part, fact) for part in (schema, *schema.get("$defs", {}).values()))


def _is_open(schema: Json | Any, fact: Fact) -> bool:
    if not isinstance(schema, dict):
        return True
    if "$ref" in schema:  # `_could_hold` checks each definition separately.
        return False
    if schema.keys() & {"enum", "const"}:
        return any(fact.is_in(str(value)) for value in schema.get("enum", [schema.get("const")]))
    if "properties" in schema and not schema.get("additionalProperties"):
        fields = schema["properties"].items()
        return any(fact.is_in(name) or _is_open(field, fact) for name, field in fields)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return any(_is_open(choice, fact) for choice in choices)
    if "items" in schema and "prefixItems" not in schema:
        return _is_open(schema["items"], fact)
    if schema.get("type") in ("integer", "number"):
        return any(not isinstance(text, str) or any(map(str.isdigit, text)) for text in fact.texts)
    return schema.get("type") not in ("boolean", "null")
