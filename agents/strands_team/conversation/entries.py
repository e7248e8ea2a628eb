"""The kinds of entry in a journal.

A `key` is a step's position in the run, as a path: an agent, one of its replies, a call in that
reply, an agent inside that call, and so on.
"""

from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import Field
from strands.interrupt import Interrupt

from ..approval import call_in
from ..outcomes import Call, Json
from ..rules import Objection
from ..rules.hide import text_of
from .encoding import Stored


class Opened(Stored):
    kind: Literal["opened"] = "opened"
    id: str
    """Random. Idempotency keys and the ids of questions are made from it."""
    content: Any
    user: str | None


class Received(Stored):
    """A message id under which the message, or an answer to one of its questions, was sent."""

    kind: Literal["received"] = "received"
    message_id: str
    digest: str
    user: str | None = None


class Tried(Stored):
    """An attempt began."""

    kind: Literal["tried"] = "tried"


class Started(Stored):
    """An agent began to run, live or on replay."""

    kind: Literal["started"] = "started"
    key: str


class Raised(Stored):
    """An agent or a team was cancelled or failed, and gave no report."""

    kind: Literal["raised"] = "raised"
    key: str


class ModelReply(Stored):
    kind: Literal["reply"] = "reply"
    key: str
    stop_reason: str
    message: Json
    usage: Json
    model_state: Json | None = None
    """Of a model that keeps the conversation on its server."""


class Spent(Stored):
    """The tokens of a reply that was cut off, and must not be replayed."""

    kind: Literal["spent"] = "spent"
    usage: Json


class Changes(Stored):
    set: Json = Field(default_factory=dict)
    deleted: list[str] = Field(default_factory=list)


class StateChanges(Stored):
    """What a step wrote to `agent.state` and to `invocation_state`."""

    agent: Changes
    invocation: Changes


class NodeOutput(Stored):
    """The result of a Graph's node that is no `Agent`."""

    kind: Literal["node"] = "node"
    key: str
    result: Json
    states: list[Any]
    changes: StateChanges | None = None


class CallStatus(StrEnum):
    DONE = "done"
    FAILED = "failed"
    """It ran, and changed nothing."""
    BLOCKED = "blocked"
    """A rule, a hook or a person kept it from running."""
    PAUSED = "paused"
    """It stopped to wait for a person, and will run again."""
    UNKNOWN = "unknown"
    """An effect has begun, and has not reported how it ended."""


class RecordedCall(Stored):
    """A later entry with the same key takes the place of an earlier one."""

    kind: Literal["call"] = "call"
    key: str
    status: CallStatus
    agent: str = ""
    tool: str
    given: Any
    defaults: Json = Field(default_factory=dict)
    asked: Any = None
    """The model's own arguments, if a hook or a person changed them."""
    content: list[Json] | None = None
    """The result, if it is known and is needed for a replay."""
    runs_again: bool = False
    """It changes the running team, as a hand-off does, so a replay has to run it."""
    objection: Objection | None = None
    is_a_repeat: bool = False
    """It was blocked because the same reply had already asked for this effect."""
    effect_id: str | None = None
    """Set for an effect. It is also the idempotency key."""
    same_as: str | None = None
    """The key of the effect whose result this call was given, in place of running."""
    approval: str | None = None
    """The id of the question that allowed it."""
    is_from_a_closed_try: bool = False
    """The ledger has it already, and it has been reported."""
    is_a_sub_agent: bool = False
    is_remote: bool = False
    remote_task: Json | None = None
    """The ids of a remote task that waits for a person."""
    may_be_harmless: bool = False
    """Nobody has said that this remote call has effects, so it blocks no later message."""
    ran_agents: bool = False
    known_ids: list[str] = Field(default_factory=list)
    """The ids in the prompts of the agents that it ran."""
    changes: StateChanges | None = None

    @property
    def call(self) -> Call:
        arguments = self.defaults | self.given if isinstance(self.given, dict) else self.given
        return Call(self.tool, arguments, text_of(self.content or ()))

    @property
    def from_the_model(self) -> Any:
        return self.given if self.asked is None else self.asked

    @property
    def is_an_agents(self) -> bool:
        """Its result is an agent's words, which no rule takes as a source."""
        return self.ran_agents or self.is_a_sub_agent

    @property
    def may_have_changed_something(self) -> bool:
        return bool(self.effect_id) and self.status in (CallStatus.DONE, CallStatus.UNKNOWN)

    @property
    def is_sent_again(self) -> bool:
        """It is a remote call with no answer, which a retry repeats under the same key."""
        return self.status == CallStatus.UNKNOWN and self.runs_again

    def is_call_of(self, tool: str, given: Any) -> bool:
        if tool != self.tool or not isinstance(given, dict):
            return False
        own = (one for one in (self.given, self.asked) if isinstance(one, dict))
        return any(self.defaults | given == self.defaults | one for one in own)


class Question(Stored):
    """An interrupt that a person was asked to answer."""

    kind: Literal["question"] = "question"
    id: str
    key: str
    name: str
    reason: Any
    agent: str = ""
    interrupt_id: str = ""
    """The SDK's own."""
    tool: str | None = None
    """Set if it was asked before that tool could run."""
    asked: Any = None
    parameters: list[str] = Field(default_factory=list)
    """That tool's, so that a misspelt edit is noticed."""
    required: list[str] = Field(default_factory=list)
    has_own_approver: bool = False
    """Its approver is in a hook that only a replay can find."""

    @property
    def interrupt(self) -> Interrupt:
        return Interrupt(self.id, self.name, self.reason)

    @property
    def call(self) -> Call | None:
        """None unless it is `AskFirst`'s."""
        return call_in(self.interrupt)


class Answer(Stored):
    kind: Literal["answer"] = "answer"
    id: str
    response: Any
    by: str | None


class Waited(Stored):
    """The team stopped to wait for a person."""

    kind: Literal["waited"] = "waited"
    note: str = ""


class Forgotten(Stored):
    """These steps are not replayed, and run live again."""

    kind: Literal["forgotten"] = "forgotten"
    keys: list[str]


class Stopped(Stored):
    """An attempt failed or was cancelled. Until another entry follows, nobody is at work."""

    kind: Literal["stopped"] = "stopped"


class WasRefused(Stored):
    kind: Literal["refused"] = "refused"
    text: str
    reported: list[str]
    """The ids of the effects that the refusal listed."""


Entry = Annotated[
    Opened
    | Received
    | Tried
    | Started
    | Raised
    | ModelReply
    | Spent
    | NodeOutput
    | RecordedCall
    | Question
    | Answer
    | Waited
    | Forgotten
    | Stopped
    | WasRefused,
    Field(discriminator="kind"),
]
