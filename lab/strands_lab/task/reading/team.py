"""A task file's roles and settings: everything except its cases."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from strands_team import Role
from strands_team.order import earlier, in_order, loops, upstream
from strands_team.probing import reads_of
from strands_team.roles import Reports

from .drafted import RecordedRole
from .facts import Fact


@dataclass(frozen=True)
class Team:
    listed: Sequence[Role]
    """The roles in the file's order. Only a user's own wiring may depend on that order."""
    instructions: str = ""
    effects: Collection[str] = ()
    facts: Sequence[Fact] = ()
    keep_from: Mapping[str, Sequence[str]] = field(default_factory=dict)
    speakers: Collection[str] = ()
    """The roles that have a `says` in any case."""
    lookups: Collection[str] = ()
    """The only tools that may really run."""
    recorded: Mapping[str, RecordedRole] = field(default_factory=dict)
    """For a drafted task file, what each role was shown in the real runs."""
    sub_agents: Collection[str] | None = None
    """For a project, the only tools that the offline model may call besides the roles' own."""

    @cached_property
    def roles(self) -> dict[str, Role]:
        return {role.name: role for role in in_order(self.listed)}

    @cached_property
    def tools_of(self) -> dict[str, dict[str, Any]]:
        return {name: {t.tool_name: t for t in role.tools} for name, role in self.roles.items()}

    @cached_property
    def tools(self) -> dict[str, Any]:
        return {name: tool for own in self.tools_of.values() for name, tool in own.items()}

    @cached_property
    def all_prompts(self) -> str:
        return "\n".join(dict.fromkeys(role.prompt for role in self.roles.values()))

    @cached_property
    def loops(self) -> dict[str, set[str]]:
        return loops(self.listed)

    @cached_property
    def upstream(self) -> dict[str, set[str]]:
        return upstream(self.listed)

    @cached_property
    def earlier(self) -> dict[str, set[str]]:
        return earlier(self.listed)

    @cached_property
    def reads(self) -> dict[str, list[str]]:
        """Return, for each role, the roles whose reports its `when` or its `each` reads."""
        return {name: reads_of(role, self.roles) for name, role in self.roles.items()}

    @cached_property
    def read_by_code(self) -> set[str]:
        """Return the roles whose reports a `when` or an `each` may read."""
        return {need for role in self.listed if role.when or role.each for need in role.needs}

    @cached_property
    def implicit_roles(self) -> list[str]:
        """Return the roles with no tools and no `says`, whose work the file does not show."""
        return [n for n, tools in self.tools_of.items() if not tools and n not in self.speakers]

    def reads_alike(
        self, readers: Iterable[str], authors: Collection[str], one: str, other: str
    ) -> bool:
        """Return whether the readers' `when` and `each` give the same results for two reports."""

        def outcome(role: Role, report: str) -> object:
            reports = Reports(dict.fromkeys(authors, report))
            try:
                items = role.each and list(dict.fromkeys(map(str, role.each(reports))))
                return role.when and bool(role.when(reports)), items
            except Exception:
                return report

        return all(outcome(self.roles[n], one) == outcome(self.roles[n], other) for n in readers)

    def leads_to_agents(self, tool: str) -> bool:
        """Return whether a tool that belongs to no role may be treated as a sub-agent."""
        return self.sub_agents is None or tool in self.sub_agents

    def has_prompt(self, role: str, system_prompt: str) -> bool:
        """Return whether the system prompt contains the role's prompt, on lines of its own."""
        own = re.escape(self.roles[role].prompt.strip())
        return bool(re.search(rf"^\s*{own}\s*$", system_prompt, re.MULTILINE))

    def report_type(self, role: str) -> Any:
        return self.roles[role].own_options.get("structured_output_model")

    def kept_from(self, role: str) -> list[Fact]:
        return [fact for fact in self.facts if role in self.keep_from.get(fact.label, ())]
