"""All that is stored of a conversation. It is one JSON file, so a crash cannot leave half of it."""

from pydantic import BaseModel, ConfigDict
from strands.interrupt import Interrupt

from ..outcomes import Call, Json

VERSION = 2


class Stored(BaseModel):
    model_config = ConfigDict(extra="forbid")


class PastTurn(Stored):
    said: str
    reply: str = ""
    reports: dict[str, str] = {}
    """Of a Graph: each node's last words."""
    notes: list[str] = []
    """Of a Swarm: what its members shared."""


class Pause(Stored):
    """A message whose work waits for a person."""

    said: str
    interrupts: list[Interrupt]
    answers: Json = {}
    """Those given so far. The work goes on when it has them all."""
    team: Json | None = None
    """Its snapshot. With none, the work starts again from the message."""
    failed: list[Json] = []
    earlier_messages: int = 0
    """Of a team that is one Agent: how many of its messages came before this one."""
    has_failed: bool = False
    """It was answered, and the work then failed. A new message may take its place."""


class Effect(Stored):
    tool: str
    arguments: Json
    said: str
    """The message that it was made for."""
    also_for: list[str] = []
    """Later messages that asked for it again, and were given its result."""
    about: list[str] = []
    """Its ids, less any that an agent made up."""
    content: list[Json] | None = None
    """Its result. None as long as nobody knows whether it was made."""
    is_loose: bool = True
    """The stored team does not remember it, and may ask for it again."""
    is_told: bool = False
    is_in_the_ledger: bool = False

    @property
    def call(self) -> Call:
        result = "\n".join(block["text"] for block in self.content or () if "text" in block)
        return Call(self.tool, self.arguments, result)


class Outcome(Stored):
    """What a message with an id came to."""

    digest: str
    text: str
    is_refused: bool = False
    interrupts: list[Interrupt] = []
    calls: dict[str, list[Call]]


class Record(Stored):
    version: int = VERSION
    name: str
    users: list[str | None] = []
    """Empty until the first message. From then on, the user who sent that."""
    turns: list[PastTurn] = []
    forgotten: int = 0
    """How many of the turns no longer fit the context window."""
    agent: Json | None = None
    """The snapshot of a team that is one Agent, which keeps the conversation itself."""
    pause: Pause | None = None
    ledger: list[Json] = []
    effects: list[Effect] = []
    outcomes: dict[str, Outcome] = {}
