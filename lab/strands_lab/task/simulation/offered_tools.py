"""Works out what a request's tools are for from their schemas, as a wiring may use any names."""

import re
from dataclasses import dataclass
from functools import cached_property

from strands_testkit.model.request import Json, Request, ToolUse
from strands_testkit.model.schemas import schema_of
from strands_testkit.model.steps import HANDOFF

from ... import sdk
from ..reading.steps import Step
from ..reading.team import Team

_OUR_DELEGATES = "directly to the user"  # From the description of an A2A tool in strands_team.
MEMORY_TOOLS = SEARCH, ADD, NOTEBOOK = "search_memory", "add_memory", "notebook"


@dataclass(frozen=True)
class Form:
    """A tool or a structured output through which an agent answers the user or assigns work.

    Each attribute after `tool` is the name of one of its fields.
    """

    tool: str
    reply: str | None
    notes: str | None = None
    tasks: str | None = None
    """A list whose entries each have a `role` field and a `task` field."""
    role: str = ""
    task: str = ""
    roles: str | None = None
    """A list of role names, with no tasks."""


class OfferedTools:
    def __init__(self, team: Team, request: Request, agent: str) -> None:
        self.team, self.request = team, request
        self.schemas = {spec["name"]: schema_of(spec) for spec in request.tool_specs}
        apart = {*team.tools, HANDOFF, request.output_tool, *MEMORY_TOOLS}
        others = [spec for spec in request.tool_specs if spec["name"] not in apart]
        others = [spec for spec in others if team.leads_to_agents(spec["name"])]
        is_in_swarm, output = HANDOFF in self.schemas, request.output_tool
        own_type = team.report_type(agent) if agent in team.roles else None
        self.is_own_type = bool(own_type and own_type.__name__ == output)
        self.form: Form | None = None
        if output and not self.is_own_type:
            form = _form(output, self.schemas[output])
            speaks = is_in_swarm or agent not in team.roles
            self.form = form if form and (form.tasks or form.roles or speaks) else None
        for spec in others if is_in_swarm else ():
            if re.search(r"\buser\b", spec["description"]) and not self.role_of(spec):
                self.form = self.form or _form(spec["name"], self.schemas[spec["name"]])
        self.sub_agents = [s for s in others if not self.form or s["name"] != self.form.tool]

    @property
    def plan(self) -> Form | None:
        return self.form if self.form and self.form.tasks else None

    @property
    def route(self) -> Form | None:
        return self.form if self.form and self.form.roles else None

    @property
    def unknown(self) -> str | None:
        """Return the name of the wiring's structured output, if we cannot tell what it is for."""
        is_known = self.is_own_type or (self.form and self.form.tool == self.request.output_tool)
        return None if is_known else self.request.output_tool

    def fields(self, tool: str) -> Json:
        return dict(self.schemas[tool].get("properties", {}))

    @cached_property
    def _other_agents(self) -> list[str]:
        return self.request.other_agents

    def can_hand_to(self, role: str) -> bool:
        return role in self._other_agents

    def role_of(self, spec: Json) -> str | None:
        named = (
            r
            for r in self.team.roles
            if re.search(rf"(^|[_-]){re.escape(r)}($|[_-])", spec["name"])
        )
        return max(named, key=len, default=None)

    def sub_agent_for(self, step: Step) -> Json | None:
        """Return the tool that is named after the step's role, or else a general-purpose one."""
        roles = [(spec, self.role_of(spec)) for spec in self.sub_agents]
        named = [spec for spec, role in roles if role == step.role]
        general = [spec for spec, role in roles if not role and not self.can_hand_to(step.role)]
        subject = step.call.tool if step.call else step.role
        fitting = [spec for spec in general if subject in spec["description"]]
        return next(iter([*named, *fitting, *(() if step.is_implicit else general)]), None)

    def delegates(self, spec: Json) -> bool:
        """Return whether that sub-agent's answer goes straight to the user."""
        description = spec["description"]
        return _OUR_DELEGATES in description or sdk.delegation_notice() in description


def calls_a_sub_agent(team: Team, use: ToolUse) -> bool:
    return use.name not in team.tools and use.name != HANDOFF


def is_a(field: Json, kind: str) -> bool:
    kinds = field.get("type") or [option.get("type") for option in field.get("anyOf", ())]
    return kind in ([kinds] if isinstance(kinds, str) else kinds)


def is_free_text(field: Json) -> bool:
    return is_a(field, "string") and not {"enum", "const", "pattern", "format"} & set(field)


def _form(tool: str, schema: Json) -> Form | None:
    fields = schema.get("properties", {})
    texts = {name: field for name, field in fields.items() if is_free_text(field)}
    for name, field in fields.items():
        entry = field.get("items", {}).get("properties", {})
        if is_a(field.get("items", {}), "string") and "enum" in field["items"] and len(texts) == 1:
            return Form(tool, next(iter(texts)), roles=name)
        inner = {key: part for key, part in entry.items() if is_a(part, "string")}
        if len(inner) == 2:
            chosen = [key for key, part in inner.items() if "enum" in part]
            role = next(iter(chosen), None) or _likeliest(inner, "role|name|who|agent|specialist")
            task = next(key for key in inner if key != role)
            reply = _likeliest(texts, "reply|answer|user|final|response") if texts else None
            return Form(tool, reply, None, name, role, task)
    if not 0 < len(texts) <= 2 or set(schema.get("required", ())) - set(texts):
        return None
    last_first = dict(reversed(texts.items()))
    notes = _likeliest(last_first, "later|note|remember") if len(texts) == 2 else None
    return Form(tool, next(name for name in texts if name != notes), notes)


def _likeliest(fields: Json, meaning: str) -> str:
    """Return the first field that matches `meaning` by name, or by description, or the first."""
    by_name = (name for name in fields if re.search(meaning, name, re.IGNORECASE))
    described = (n for n, f in fields.items() if re.search(meaning, f.get("description", ""), re.I))
    return next(by_name, None) or next(described, None) or next(iter(fields))
