"""What a message comes to: a reply, a wait for a person, or an error."""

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
    """What it gave, as text, or why it was not made."""

    def __str__(self) -> str:
        given = self.arguments.items() if isinstance(self.arguments, dict) else ()
        return f"{self.tool}({', '.join(f'{name}={value!r:.80}' for name, value in given)})"


class Calls:
    """What the code knows of a message's effects, whatever a model wrote."""

    made: Sequence[Call] = ()
    not_made: Sequence[Call] = ()
    """Blocked by a rule, refused by a person, or failed with nothing done."""
    unknown: Sequence[Call] = ()
    """Cut off, so that nobody knows. They are not tried again until they are settled."""
    usage: Usage = cast(Usage, MappingProxyType(NO_USAGE))
    """The message's tokens, over all its agents and all its tries."""


LISTS = "made", "not_made", "unknown"
SO_FAR = "strands_team_calls"
"""The attribute of an error that has the `Calls` of the message which it stopped."""


class Reply(str, Calls):
    interrupts: Sequence[Interrupt] = ()
    is_cancelled: bool = False
    """The message waited for a person, and was given up."""
    output: Any = None
    """The answering agent's structured output."""


@dataclass
class Waiting(Calls):
    """The team waits for a person. Send `answers({interrupt.id: "yes", ...})` to go on.

    Its lists and its usage are empty. The final reply has them for the whole message.
    """

    interrupts: Sequence[Interrupt]
    note: str = ""
    is_taken: bool = True
    """False if this message came while the team was waiting already."""

    def __str__(self) -> str:
        return self.note or "The team waits for a person."


Send = Callable[..., Awaitable[Reply | Waiting]]


@dataclass(frozen=True)
class Event:
    """Safe to show to the user: it has no prompt, argument, result, reasoning or report."""

    kind: Literal["start", "end", "tool", "tool_end", "text", "done"]
    agent: str = ""
    tool: str = ""
    """Its name."""
    text: str = ""
    """A piece of text. The reply is the text since the last `start` or `tool` event."""
    outcome: Any = None
    """With `done`, what `send` gives."""
    call: str = ""
    """An id that a `tool` event shares with its `tool_end`. Only the servers get those two."""
    status: str = ""
    """With `tool_end`: "done", "failed", "unknown", or "paused" if it waits for a person."""


class Refused(RuntimeError, Calls):
    """A rule blocked a call or required one, and the team never put that right."""


class Blocked(Refused):
    """The provider's guardrail stopped the user's own message. These are the guardrail's words."""


class NotMade(Exception):
    """What an effect raises to say that nothing happened, so that it may be tried again."""


class BadMessage(ValueError):
    """The message, or the conversation's name, cannot be used."""


class AnswerReplaced(BadMessage):
    """An answer came again under its id, after a different answer to the same question."""


class NothingWaits(KeyError):  # A KeyError is what an Agent raises for this.
    """An answer came to a question that is not open."""

    def __str__(self) -> str:
        return str(self.args[0])  # A KeyError would put it in quotes.


class NotYours(PermissionError):
    """This user may not speak in that conversation, or may not give that approval."""


FOR_THE_USER = BadMessage, NothingWaits, NotYours, ConcurrencyException, Refused
"""The errors whose words may be shown to whoever sent the message."""
