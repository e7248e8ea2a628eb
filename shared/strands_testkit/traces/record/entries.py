"""The data types of the record: visits, parties, pieces of text and entries."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from itertools import compress
from typing import Literal

from ...matching import Matcher, searchable
from ...model.request import ToolUse, to_json
from ...model.steps import HANDOFF
from ..calls import UNNAMED, Link, ModelCall
from ..invocations import Invocation

GAP = " ... "
"""Stands for text that came from another source."""


@dataclass(eq=False)
class Visit:
    """One piece of work that an agent was given, with all the model calls that it made for it."""

    calls: list[ModelCall]
    place: Invocation | None = None
    """The invocation that it runs in. After an approval or a retry, the one that resumed it."""
    caller: "Visit | None" = None
    """The visit during which it ran, in a tool or a hook."""
    use: ToolUse | None = None
    """The caller's tool call in which it ran."""
    number: int = 1
    """Its number among the agents that have this name in this turn."""
    turn: int = 0
    opening: list["Entry"] = field(default_factory=list, repr=False)
    """What arrived in its first request."""
    is_in_a_swarm: bool = False
    follows_a_member: bool = False
    """Whether a Swarm or a Graph ran it after another of its members."""

    was_received: bool = False
    """Whether its answer or its hand-off has reached another agent or a code node."""
    is_closed: bool = False
    """Whether the outcome of its last call is already in the record."""
    inner: list["Visit"] = field(default_factory=list, repr=False)
    """The visits that have run inside it since its last call."""

    @property
    def agent(self) -> str:
        return self.calls[0].agent

    @property
    def party(self) -> "Party":
        return Party(self.agent, "agent", self.number, self)

    @property
    def invocation(self) -> Invocation | None:
        return self.place if self.place and self.place.kind == "agent" else None

    @property
    def answer(self) -> str:
        """What it returned, or else its last words. Empty if it has not finished."""
        invocation, last = self.invocation, self.calls[-1]
        if invocation and invocation.output is not None:
            return "" if invocation.status == "interrupt" else invocation.output
        return "" if calls_a_tool(last) else words_of(last)

    @property
    def hand_off(self) -> ToolUse | None:
        uses = (use for call in reversed(self.calls) for use in reversed(call.tool_uses))
        return next((use for use in uses if use.name == HANDOFF and not has_failed(use)), None)

    @property
    def is_called_by_code(self) -> bool:
        """Return whether it ran in a tool, a hook or a node of code, and so not for the user."""
        own = self.invocation
        outer = own.parent if own else self.place
        kinds = {one.kind for one in outer.outwards()} if outer else set()
        return bool(self.caller or kinds - {"swarm", "graph"})

    @property
    def code_node(self) -> Invocation | None:
        """The Graph's node of code that ran it, if one did."""
        return next((one for one in self.around() if one.kind == "node"), None)

    def around(self) -> Iterator[Invocation]:
        """Yield the teams, nodes and tool that enclose the visit, up to the agent that called
        it."""
        first = self.place
        for invocation in first.outwards() if first else ():
            if invocation.kind != "agent":
                yield invocation
            elif invocation is not first:
                return


@dataclass(frozen=True)
class Party:
    """Who or what sends or receives."""

    name: str
    role: Literal["user", "agent", "code", "node"]
    number: int = 1
    visit: Visit | None = field(default=None, repr=False)


USER, CODE = Party("user", "user"), Party("code", "code")


@dataclass(frozen=True)
class Piece:
    """A slice of the text of one content block in a request."""

    link: Link
    block: int
    start: int
    end: int

    @classmethod
    def whole(cls, link: Link, block: int) -> "Piece":
        return cls(link, block, 0, len(link.texts[block]))

    @property
    def text(self) -> str:
        return self.link.texts[self.block][self.start : self.end]

    @property
    def is_whole(self) -> bool:
        return self.end - self.start == len(self.link.texts[self.block])

    @property
    def attachment(self) -> str:
        """For an image or a video, its kind in brackets."""
        block = self.link.value["content"][self.block] if self.link.before else {}
        return next((f"({kind})" for kind in ("image", "video") if kind in block), "")

    @property
    def has_words(self) -> bool:
        return any(map(str.isalnum, self.text))

    def cut(self, start: int, end: int) -> "Piece":
        """Return another slice of the same block. The positions count from the block's start."""
        return Piece(self.link, self.block, start, end)


class Kind(Enum):
    # Content that arrived in a request.
    MESSAGE = "message"
    """From the user or the app's code, along a Graph's edge, or as a sub-agent's task."""
    ANSWER = "answer"
    """A sub-agent's answer to its caller."""
    HAND_OFF = "hand-off"
    SHARED = "shared"
    """What an earlier member of a Swarm put in its shared context."""
    REMINDER = "reminder"
    """Text that the SDK or a hook adds for an agent that is already working."""
    HISTORY = "history"
    SETUP = "setup"
    """The system prompt and the tools' descriptions."""
    # A tool's result may or may not have arrived in one.
    TOOL = "tool"
    BLOCKED = "blocked"
    FAILED = "failed"
    # What is in no request.
    REPLY = "reply"
    """An answer that went to the user or to a code node."""
    UNHEARD = "unheard"
    """An answer that went neither to an agent nor to the user."""
    APPROVAL = "approval"
    STATUS = "status"


@dataclass(frozen=True, eq=False)
class Entry:
    """One event in the record. It is drawn as one row of the diagram."""

    kind: Kind
    sender: Party
    receiver: Party
    """The same as `sender` if the entry involves only one party, as a tool call does."""
    text: str
    call: ModelCall
    """The call whose request has the pieces. With no pieces, the call that led to this."""
    pieces: tuple[Piece, ...] = ()
    along: tuple[Piece, ...] = ()
    """What a Swarm or a Graph sent with it: the team's task, and the SDK's own words."""
    result: str = ""
    """What a tool returned. `text` then has the tool's name and arguments."""
    is_partial: bool = False
    """Only a part of what the sender said arrived."""
    has_the_task: bool = False
    is_conditional: bool = False
    is_routine: bool = False
    """Whether it is background, such as a system prompt, and shown only when highlighted."""
    relays: tuple[Visit, ...] = ()
    """The visits whose words the sender passed on in this entry."""

    @property
    def content(self) -> tuple[Piece, ...]:
        return self.pieces + self.along


def text_of(pieces: Iterable[Piece]) -> str:
    """Join pieces into one text, with a mark wherever something else stood between two."""
    parts: list[str] = []
    last = None
    for piece in pieces:
        text = piece.attachment or piece.text.strip()
        if text and (not parts or piece.is_whole or text != parts[-1]):
            parts += ["\n" if last.is_whole and piece.is_whole else GAP, text] if last else [text]
            last = piece
    return "".join(parts)


def carrying(entries: Iterable[Entry], matchers: Collection[Matcher]) -> dict[str, list[Entry]]:
    """Return the entries that carried each text to an agent.

    If a text spans several pieces of a block, every entry with a piece of that block counts.
    """
    blocks: dict[tuple[Link, int, ModelCall], list[tuple[Entry, Piece]]] = {}
    for entry in entries:
        for piece in entry.content:
            blocks.setdefault((piece.link, piece.block, entry.call), []).append((entry, piece))
    found: dict[str, dict[Entry, None]] = {matcher.text: {} for matcher in matchers}
    for (link, block, _), pairs in blocks.items():
        whole = link.searchable[block]
        if not (there := [matcher for matcher in matchers if matcher.is_in_searchable(whole)]):
            continue
        texts = [whole if piece.is_whole else searchable(piece.text) for _, piece in pairs]
        for matcher in there:
            own = compress(pairs, map(matcher.is_in_searchable, texts))
            found[matcher.text] |= dict.fromkeys(entry for entry, _ in list(own) or pairs)
    return {text: list(own) for text, own in found.items()}


def identity_of(call: ModelCall) -> tuple[str, str]:
    """Return a key for the calling agent. Unnamed agents are told apart by system prompt."""
    return call.agent, call.last.first.texts[0] if call.agent == UNNAMED else ""


def is_a_tool(use: ToolUse, call: ModelCall) -> bool:
    """Return False for a hand-off and for structured output, which are the SDK's own."""
    return use.name != HANDOFF and use.name != call.output_tool


def calls_a_tool(call: ModelCall) -> bool:
    return any(is_a_tool(use, call) for use in call.tool_uses)


def has_failed(use: ToolUse) -> bool:
    return use.result is not None and not use.ok


def words_of(call: ModelCall) -> str:
    """Return a reply's structured output, or else its text."""
    typed = (use for use in call.tool_uses if use.name == call.output_tool and not has_failed(use))
    if use := next(typed, None):
        return to_json(use.arguments)
    return reply_text(call)


def reply_text(call: ModelCall) -> str:
    blocks = call.reply.content if call.reply else ()
    return "\n".join(block["text"] for block in blocks if "text" in block).strip()
