"""A recorded model call. Calls share their history, so each distinct message is stored once."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from strands.types.exceptions import ContextWindowOverflowException

from ..matching import Matcher, Searchable, searchable
from ..model.causality import Point
from ..model.reply import Reply
from ..model.request import Json, Notes, Request, ToolUse, texts_of, to_json
from .invocations import Invocation, TurnEnd

UNNAMED = "unnamed"
UNLISTED = "a helper of the SDK"
"""The name used for a model call that has no span, such as a summariser's."""


@dataclass(eq=False)
class Link:
    """One message in a linked list of a conversation's messages.

    The first link holds the system prompt and the tools in place of a message.
    """

    before: "Link | None"
    value: Json
    own: bool = False
    """Whether the agent itself wrote this message during the trace."""
    answered: "ModelCall | None" = None
    """The latest call whose request ended here."""
    following: "Link | None" = None
    """The link that followed this one last time, cached because it usually does again."""

    tokens: int = 0
    """The size of a request that ends here, at four characters a token."""
    first: "Link" = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.first = self.before.first if self.before else self

    @cached_property
    def texts(self) -> list[str]:
        """The text of each content block. For the first link, the system prompt and each tool."""
        if self.before:
            return ["\n".join(texts_of([block])) for block in self.value["content"]]
        return [self.value["system_prompt"], *map(to_json, self.value["tools"])]

    @cached_property
    def searchable(self) -> list[Searchable]:
        return list(map(searchable, self.texts))

    def has(self, matcher: Matcher) -> bool:
        return any(map(matcher.is_in_searchable, self.searchable))


@dataclass(eq=False, repr=False)
class ModelCall:
    """One call of a model: the agent, its request, and either a `reply` or an `error`."""

    agent: str
    last: Link
    tool_choice: Json | None
    previous: "ModelCall | None"
    """The earlier call of the same conversation that this request starts with."""
    point: Point
    model: Mapping[str, Any] = field(default_factory=dict)
    """The request's `model_id`, `settings` and `provider`."""
    reply: Reply | None = None
    error: BaseException | None = None
    tool_uses: list[ToolUse] = field(default_factory=list)
    opens_turn: bool = False
    """Whether this is the first call after a `next_turn()`."""
    invocation: Invocation | None = None
    """The invocation that made the call. None in old recordings, chat logs and untracked runs."""
    turn_end: TurnEnd | None = None
    """How the turn ended. Set on a turn's last call, if the code that ran it said so."""
    notes: Notes = field(default_factory=dict)
    """The request's cache (see `notes_on`), until the conversation's next call takes it over."""
    _uses_by_id: dict[str, ToolUse] = field(default_factory=dict)

    @property
    def depth(self) -> int:
        return self.point.depth

    @property
    def place(self) -> tuple[int, ...]:
        return self.point.place

    @property
    def uses_by_id(self) -> dict[str, ToolUse]:
        if self.reply and len(self._uses_by_id) < len(self.tool_uses):
            ids = (block["toolUseId"] for block in self.reply.tool_uses)
            self._uses_by_id = dict(zip(ids, self.tool_uses, strict=False))
        return self._uses_by_id

    @cached_property
    def output_tool(self) -> str | None:
        return self.setup.output_tool

    @property
    def model_id(self) -> str:
        return str(self.model.get("model_id") or "")

    @property
    def asks_for_caching(self) -> bool:
        """Return whether its model was set up with prompt caching. Spans and logs don't say."""
        return bool(self.model.get("settings", {}).get("cache_config"))

    @property
    def overflowed(self) -> bool:
        """Whether the request overflowed the context window, so that the model read none of it."""
        return isinstance(self.error, ContextWindowOverflowException)

    @property
    def size(self) -> int:
        """The request's tokens. A call that failed reported none, so they are estimated."""
        return self.input_tokens or self.last.tokens

    def links(self, since: "ModelCall | None" = None) -> list[Link]:
        """Return the request's links, or only those added since an earlier call."""
        found: list[Link] = []
        link: Link | None = self.last
        while link and not (since and link is since.last):
            found.append(link)
            link = link.before
        return found[::-1]

    @property
    def setup(self) -> Request:
        """The request without its messages, which is quick however long the conversation is."""
        first = self.last.first.value
        return Request(first["system_prompt"], [], first["tools"], self.tool_choice, **self.model)

    @property
    def request(self) -> Request:
        setup, *messages = (link.value for link in self.links())
        return Request(
            setup["system_prompt"], messages, setup["tools"], self.tool_choice, **self.model
        )

    @property
    def input_tokens(self) -> int:
        return self.reply.input_tokens if self.reply else 0

    @property
    def fresh_input_tokens(self) -> int:
        return max(0, self.input_tokens - (self.previous.input_tokens if self.previous else 0))

    @property
    def output_tokens(self) -> int:
        return self.reply.output_tokens if self.reply else 0

    def __repr__(self) -> str:
        return f"<call by {self.agent}, {self.input_tokens} tokens in>"
