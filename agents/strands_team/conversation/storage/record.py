"""A conversation's main file, called its record. It is replaced whole each time a message ends.

Lists that grow with the conversation are moved out to pages, which are files that never change.
"""

from pydantic import Field
from strands.interrupt import Interrupt

from ...outcomes import Call, Json
from ..encoding import Stored
from ..entries import Entry, RecordedCall, Stopped

VERSION = 3


class PastTurn(Stored):
    said: str
    reply: str = ""
    reports: dict[str, str] = Field(default_factory=dict)
    """For a Graph, each node's last output."""
    notes: list[str] = Field(default_factory=list)
    """For a Swarm, what its members put in the shared context."""
    is_from_the_user: bool = True


class Outcome(Stored):
    """The outcome of a message that had an id."""

    digest: str
    text: str
    user: str | None = None
    is_cancelled: bool = False
    is_refused: bool = False
    interrupts: list[Interrupt] = Field(default_factory=list)
    """Only format 2 stored a refusal or a wait as an outcome."""
    calls: dict[str, list[Call]] = Field(default_factory=dict)
    usage: Json = Field(default_factory=dict)
    output: Json | None = None
    """The structured output: the name of its `type`, and its `value`."""


class Receipt(Stored):
    """All that is needed to answer a closed message if one of its ids comes again."""

    outcomes: dict[str, Outcome] = Field(default_factory=dict)
    unfinished: list[Entry] = Field(default_factory=list)
    """If the message did not finish, the entries that a new journal for it starts with."""
    stopped: Stopped | None = None
    """If the message did not finish, how its last attempt ended. None after a crash."""


class Page(Stored):
    key: str
    length: int


class Paged(Stored):
    """A list whose older items are stored in pages."""

    pages: list[Page] = Field(default_factory=list)
    recent: list[Json] = Field(default_factory=list)

    @property
    def length(self) -> int:
        return sum(page.length for page in self.pages) + len(self.recent)


class Memory(Stored):
    """What the team's agents keep from one message to the next."""

    lead: Json | None = None
    """The SDK's snapshot of a team that is one Agent, and of sub-agents that keep their context."""
    lead_turns: int = 0
    """How many turns that snapshot covers."""
    states: dict[str, Json] = Field(default_factory=dict)
    """The `agent.state` of each member of a Swarm or a Graph."""
    forgotten: int = 0
    """How many turns no longer fit the context window."""


class Record(Stored):
    version: int = VERSION
    name: str
    users: list[str | None] = Field(default_factory=list)
    """Empty until the first message. After that, it holds the user who sent that message."""
    turns: Paged = Field(default_factory=Paged)
    ledger: Paged = Field(default_factory=Paged)
    long_results: list[str] = Field(default_factory=list)
    """The keys of the ledger's results that have a file of their own."""
    receipts: Paged = Field(default_factory=Paged)
    receipt_of: dict[str, int] = Field(default_factory=dict)
    """For each message id, the index of its receipt."""
    memory: Memory = Field(default_factory=Memory)
    unknown: list[RecordedCall] = Field(default_factory=list)
    settled: list[RecordedCall] = Field(default_factory=list)
    unreported: list[RecordedCall] = Field(default_factory=list)
    """The effects of unfinished messages, until a reply has told the user of them."""
    journal_number: int = 0
    """The number of the open journal. Incrementing it closes that journal."""
    migrated_journal: list[Entry] = Field(default_factory=list)
    """How the open journal starts, if an earlier release stored its message."""
