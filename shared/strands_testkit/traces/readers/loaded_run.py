"""`LoadedRun`, which every reader produces: a run as its model calls, in order."""

from dataclasses import dataclass, field

from ...model.causality import Point
from ...model.reply import Reply
from ...model.request import Json, Request
from ..invocations import Invocation, TurnEnd


@dataclass
class Exchange:
    agent: str
    request: Request
    point: Point
    reply: Reply | None = None
    error: BaseException | None = None
    opens_turn: bool = False
    invocation: Invocation | None = None
    turn_end: TurnEnd | None = None


@dataclass
class Result:
    """A tool's result. It is listed separately because it may not be in any later request."""

    agent: str
    result: Json


@dataclass
class LoadedRun:
    name: str
    events: list[Exchange | Result] = field(default_factory=list)
    path: list[str] = field(default_factory=list)
    gaps: dict[str, str] = field(default_factory=dict)
    """Why the run lacks "spans", "content" or "tokens"."""
    unseen: dict[str, str] = field(default_factory=dict)
    """Why part of an agent's input is missing from the file, by agent."""
    agents_by_name: dict[str, set[object]] = field(default_factory=dict)
    waited: set[str] = field(default_factory=set)
    """The ids of the tool uses that needed approval."""

    # What only spans tell.
    declares_turns: bool = True
    """False for spans, where a turn is assumed to start whenever the first agent starts."""
    team: str = ""
    """The kind of team that is at the top: "swarm" or "graph"."""
    is_request: bool = False
    """Whether one of the application's own spans encloses the run, making it one request."""
    session: str = ""
    period: tuple[float, float] | None = None
    """When it began and ended, in seconds."""

    def add(self, agent: str, request: Request, reply: Reply) -> None:
        """Add a model call that comes after the last one."""
        before = [event.point for event in self.events[-1:] if isinstance(event, Exchange)]
        point = Point(len(self.events) + 1, (), before)
        self.events.append(Exchange(agent, request, point, reply))
        if not reply.input_tokens:
            self.gaps.setdefault("tokens", "a model call has no token count")
