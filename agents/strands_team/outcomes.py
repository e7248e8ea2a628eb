"""The outcomes of a message: a reply, a wait for approval, or an error."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal, cast

from strands.interrupt import Interrupt
from strands.types.content import ContentBlock
from strands.types.event_loop import Usage
from strands.types.exceptions import ConcurrencyException
from strands.types.interrupt import InterruptResponseContent

Json = dict[str, Any]
Message = str | list[ContentBlock] | list[InterruptResponseContent]
"""What the user says, as text or content blocks, or a person's answers to interrupts."""

MAX_CHARACTERS = 1_000_000
NO_USAGE = {"inputTokens": 0, "outputTokens": 0, "totalTokens": 0}


@dataclass(frozen=True)
class Call:
    """One call of a tool."""

    tool: str
    arguments: Json
    result: str = field(default="", compare=False)
    """The tool's result as text, or the reason why the call did not go through."""

    def __str__(self) -> str:
        given = self.arguments.items() if isinstance(self.arguments, dict) else ()
        return f"{self.tool}({', '.join(f'{name}={value!r:.80}' for name, value in given)})"


class Calls:
    """What happened to a message's side effects, according to the code and not to a model."""

    made: Sequence[Call] = ()
    """The side effects that went through."""
    not_made: Sequence[Call] = ()
    """The calls that a rule blocked, a person refused, or that failed and changed nothing."""
    unknown: Sequence[Call] = ()
    """The side effects that were cut off part-way. They are not tried again until settled."""
    usage: Usage = cast(Usage, MappingProxyType(NO_USAGE))
    """The tokens that the message used, over all its agents and attempts."""


LISTS = "made", "not_made", "unknown"
CALLS_SO_FAR = "strands_team_calls"
"""The attribute in which an exception carries the `Calls` of the message that it stopped."""


class Reply(str, Calls):
    """The reply's text, which also has the lists `made`, `not_made` and `unknown`, and `usage`."""

    interrupts: Sequence[Interrupt] = ()
    """Always empty, so `if reply.interrupts:` tells a `Waiting` from a `Reply`."""
    is_cancelled: bool = False
    """True if the message was waiting for approval, and was cancelled with `CANCEL`."""
    output: Any = None
    """The answering agent's structured output."""


@dataclass
class Waiting(Calls):
    """Returned instead of a `Reply` when a person has to answer the `interrupts` first.

    To continue, send `answers({interrupt.id: "yes", ...})`. The lists and `usage` are empty here,
    because the final reply has them for the whole message.
    """

    interrupts: Sequence[Interrupt]
    note: str = ""
    """Notices for the user about the work so far, if there are any."""
    is_taken: bool = True
    """False if this message was not processed, because an earlier one was already waiting."""

    def __str__(self) -> str:
        return self.note or "The team is waiting for a person's answer."


Send = Callable[..., Awaitable[Reply | Waiting]]


@dataclass(frozen=True)
class Event:
    """One event from `Conversation.stream`. It is safe to show to the user.

    It has no prompt, tool result, reasoning, or report between agents. A tool's arguments appear
    only in the notices at the end of a reply.
    """

    kind: Literal["start", "end", "tool", "tool_end", "text", "done"]
    agent: str = ""
    tool: str = ""
    """The tool's name."""
    text: str = ""
    """A piece of text. The reply is the text since the last `start` or `tool` event."""
    outcome: Any = None
    """For a `done` event, what `send` would have returned."""
    call: str = ""
    """An id that a `tool` event shares with its `tool_end`. Only servers get ids and `tool_end`."""
    status: str = ""
    """For `tool_end`: "done", "failed", "unknown", or "paused" if the call needs approval."""


class Refused(RuntimeError, Calls):
    """A rule blocked a call or required one, and the team never corrected that."""


class Blocked(Refused):
    """The provider's guardrail blocked the user's own message. The text is the guardrail's."""


class NotMade(Exception):
    """Raise this in a tool to say that its side effect did not happen, so it may be tried again."""


class BadMessage(ValueError):
    """The message, or the conversation's name, is not valid."""


class AnswerReplaced(BadMessage):
    """An answer was sent again with its old id, after a different answer had replaced it."""


class NothingWaits(KeyError):  # A KeyError is what an Agent raises for this.
    """A message answered an interrupt that is not open."""

    def __str__(self) -> str:
        return str(self.args[0])  # A KeyError would put it in quotes.


class NotYours(PermissionError):
    """The conversation belongs to another user, or this user may not give that approval."""


FOR_THE_USER = BadMessage, NothingWaits, NotYours, ConcurrencyException, Refused
"""The errors whose text is safe to show to whoever sent the message."""
