"""Identifies the lead, the roles, their tools and their `needs` in a user's recorded runs."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from jsonschema import Draft202012Validator
from referencing import Registry

from strands_testkit.model.request import Json, ToolUse, to_json
from strands_testkit.model.schemas import schema_of
from strands_testkit.model.steps import HANDOFF
from strands_testkit.traces.record.quotes import Quotes

from ...catalog import LEADS
from .conversations import UserTurn
from .visits import Visit

Who = tuple[str, str]


@dataclass
class DraftedRole:
    """A role, as far as the runs show it."""

    name: str
    prompt: str
    tools: list[str]
    needs: dict[str, None] = field(default_factory=dict)


class Roster:
    """The agents of the recorded runs, as roles.

    An agent that delegates does not become a role, because each pattern brings its own lead. If
    that agent also called ordinary tools, those go to a new role.
    """

    def __init__(
        self, turns: Sequence[UserTurn], earlier: Sequence[ToolUse], left_out: Callable[[str], None]
    ) -> None:
        visits = [visit for turn in turns for visit in turn.visits]
        self.uses = [*earlier, *(use for visit in visits for use in visit.uses)]
        wiring = {HANDOFF, *(name for visit in visits for name in visit.delegating)}
        wiring |= {call.setup.output_tool or "" for v in visits for call in v.calls[-1:]}
        self.leads = {visit.who for visit in visits if visit.delegating}
        by_agent: dict[Who, list[Visit]] = {}
        for visit in visits:
            by_agent.setdefault(visit.who, []).append(visit)
        names = unique({who: _as_a_name(who[0]) for who in by_agent})
        self.names, self.roles, self.specs = names, dict[Who, DraftedRole](), dict[str, Json]()
        self.instructions = ""
        for who, own in by_agent.items():
            prompt = own[0].setup.system_prompt.strip()
            offered = [s for v in own for s in v.setup.tool_specs if s["name"] not in wiring]
            called = {use.name for visit in own for use in visit.uses} - wiring
            offered += [_bare(name) for name in sorted(called - {s["name"] for s in offered})]
            if any(visit.setup.system_prompt.strip() != prompt for visit in own):
                left_out(f"all but the first of the {names[who]}'s prompts")
            if own[0].setup.output_tool:
                left_out(
                    f"the {names[who]}'s structured output type. What it wrote is kept as JSON"
                )
            if who in self.leads or len(by_agent) == 1:
                if self.instructions or own[0].caller:
                    left_out(f"the prompt of {names[who]}, which only delegates")
                else:
                    self.instructions = prompt
            if who in self.leads:
                if idle := {spec["name"] for spec in offered} - called:
                    left_out(f"{', '.join(sorted(idle))}, which {names[who]} never called")
                offered = [spec for spec in offered if spec["name"] in called]
                prompt = "You use your tools as you are asked."
            for spec in (s for s in offered if s["description"] or s["name"] not in self.specs):
                self.specs[spec["name"]] = spec
            if offered or who not in self.leads:
                tools = list(dict.fromkeys(spec["name"] for spec in offered))
                self.roles[who] = DraftedRole(names[who], prompt or "You help the user.", tools)
        self.schemas = {name: _schema(spec, self.uses) for name, spec in self.specs.items()}
        for turn in turns:
            workers = [visit for visit in turn.visits if visit.who not in self.leads]
            self._note_needs(workers)
            for lead in (v for v in turn.visits if v.who in self.leads and v.who in self.roles):
                self._note_needs_of_a_lead(lead, workers)

    def _note_needs_of_a_lead(self, lead: Visit, workers: Sequence[Visit]) -> None:
        """Add `needs` between a lead's own tool calls and its sub-agents.

        A call needs a sub-agent whose report it quotes, and a sub-agent needs a call whose result
        its task quotes.
        """
        role = self.roles[lead.who]
        for call in lead.calls:
            for use in (use for use in call.tool_uses if use.name in role.tools):
                given, result = to_json(use.arguments), Quotes[None]()
                result.add_answer(use.result or "", None, given)
                for worker in (worker for worker in workers if worker.caller is lead):
                    is_earlier = worker.calls[-1].depth < call.depth
                    if is_earlier and worker.is_quoted_in(given):
                        role.needs[self.roles[worker.who].name] = None
                    elif not is_earlier and any(result.find(worker.asked)):
                        self.roles[worker.who].needs[role.name] = None

    def _note_needs(self, visits: Sequence[Visit]) -> None:
        """Make a role need another if it received that role's output. Order alone is not enough."""
        places = {visit: number for number, visit in enumerate(visits)}
        by_run: dict[object, list[Visit]] = {}
        for visit in visits:
            others = (one for run, own in by_run.items() if run is not visit.trace for one in own)
            sources = filter(visit.quotes, [*others, *(v for v in visit.sources if v in places)])
            for earlier in sorted(sources, key=places.__getitem__):
                self.roles[visit.who].needs[self.roles[earlier.who].name] = None
            by_run.setdefault(visit.trace, []).append(visit)


def unique(names: dict[Who, str] | dict[str, str]) -> dict[object, str]:
    """Make the names unique, by adding a number to each repeat."""
    found: dict[object, str] = {}
    for key, name in names.items():
        numbered = (name + f"_{n}" * (n > 1) for n in range(1, len(names) + 2))
        found[key] = next(free for free in numbered if free not in found.values())
    return found


def fits(arguments: object, schema: Json) -> bool:
    try:  # An empty registry stops jsonschema from fetching the URL in a $ref.
        return bool(Draft202012Validator(schema, registry=Registry()).is_valid(arguments))
    except Exception:  # The schema itself is broken.
        return False


def _as_a_name(agent: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", agent)[:40].strip("-")
    return f"our-{name}" if name in LEADS or not name[:1].isalpha() else name


def _bare(name: str) -> Json:
    return {"name": name, "description": "", "inputSchema": {"json": {}}}


def _schema(spec: Json, uses: Iterable[ToolUse]) -> Json:
    """Return the tool's schema, loosened if the tool accepted arguments that break it, like "5"."""
    schema = schema_of(spec) or {"type": "object", "properties": {}}
    taken = [use.arguments for use in uses if use.name == spec["name"] and (use.ok or use.waited)]
    if schema_of(spec) and all(fits(arguments, schema) for arguments in taken):
        return schema
    names = [*schema.get("properties", ()), *(name for arguments in taken for name in arguments)]
    required = [n for n in schema.get("required", ()) if all(n in arguments for arguments in taken)]
    return {"type": "object", "properties": {name: {} for name in names}, "required": required}
