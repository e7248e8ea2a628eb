"""The one shape that every reader gives: a run as its model calls, in order."""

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
    """A tool's answer, which no later request may hold."""

    agent: str
    result: Json


@dataclass
class Found:
    name: str
    events: list[Exchange | Result] = field(default_factory=list)
    path: list[str] = field(default_factory=list)
    gaps: dict[str, str] = field(default_factory=dict)
    """Why it lacks "spans", "content" or "tokens"."""
    unseen: dict[str, str] = field(default_factory=dict)
    """For an agent that was shown more than the file has, why that is."""
    namesakes: dict[str, set[object]] = field(default_factory=dict)
    waited: set[str] = field(default_factory=set)
    """The ids of the tool uses that waited for a person."""

    # What only spans tell.
    declares_turns: bool = True
    """False for spans, where a turn is taken to start each time that the first agent does."""
    team: str = ""
    """The kind of team that is at the top: "swarm" or "graph"."""
    is_request: bool = False
    """A span of the application's own is around it all, so it is one request."""
    session: str = ""
    period: tuple[float, float] | None = None
    """When it began and ended, in seconds."""

    def add(self, agent: str, request: Request, reply: Reply) -> None:
        """A call that comes after the last one."""
        before = [event.point for event in self.events[-1:] if isinstance(event, Exchange)]
        point = Point(len(self.events) + 1, (), before)
        self.events.append(Exchange(agent, request, point, reply))
        if not reply.input_tokens:
            self.gaps.setdefault("tokens", "a model call has no token count")
