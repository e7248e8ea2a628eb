"""The kinds of entry in a journal.

A `key` is a step's position in the run, written as a path: an agent, one of its model replies, a
tool call in that reply, an agent inside that call, and so on.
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
    """The first entry, which holds the user's message."""

    kind: Literal["opened"] = "opened"
    id: str
    """A random id. Idempotency keys and the ids of questions are derived from it."""
    content: Any
    user: str | None


class Received(Stored):
    """A message id under which the message, or an answer to one of its questions, was sent."""

    kind: Literal["received"] = "received"
    message_id: str
    digest: str
    user: str | None = None


class AttemptStarted(Stored):
    """An attempt at the message began."""

    kind: Literal["tried"] = "tried"


class AgentStarted(Stored):
    """An agent began to run, either for real or in a replay."""

    kind: Literal["started"] = "started"
    key: str


class AgentRaised(Stored):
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
    """The state of a model that keeps the conversation on its provider's server."""


class UnusableReply(Stored):
    """The tokens used by a model reply that was cut off. The reply itself is not replayed."""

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
    """The result of a Graph node that is not an `Agent`."""

    kind: Literal["node"] = "node"
    key: str
    result: Json
    states: list[Any]
    changes: StateChanges | None = None


class CallStatus(StrEnum):
    DONE = "done"
    FAILED = "failed"
    """The tool ran, and changed nothing."""
    BLOCKED = "blocked"
    """A rule, a hook or a person stopped the tool from running."""
    PAUSED = "paused"
    """The tool stopped to wait for a person's answer, and will run again."""
    UNKNOWN = "unknown"
    """A side effect has begun, and has not reported how it ended."""


class RecordedCall(Stored):
    """A tool call. A later entry with the same key replaces an earlier one."""

    kind: Literal["call"] = "call"
    key: str
    status: CallStatus
    agent: str = ""
    tool: str
    given: Any
    """The arguments that the tool was given."""
    defaults: Json = Field(default_factory=dict)
    asked: Any = None
    """The model's own arguments, if a hook or a person changed them."""
    content: list[Json] | None = None
    """The result, if it is known and is needed for a replay."""
    runs_again: bool = False
    """True if a replay has to run the tool, because it changes the team, as a hand-off does."""
    objection: Objection | None = None
    is_a_repeat: bool = False
    """True if it was blocked because the same model reply had already asked for this effect."""
    effect_id: str | None = None
    """Set only for a side effect. It is also the call's idempotency key."""
    same_as: str | None = None
    """If the tool did not run, the key of the earlier effect whose result was returned instead."""
    approval: str | None = None
    """The id of the question whose answer decided this call."""
    is_from_a_closed_try: bool = False
    """True if it ran before the message was closed, so it is already reported and in the ledger."""
    is_a_sub_agent: bool = False
    is_remote: bool = False
    remote_task: Json | None = None
    """The ids of a remote task that is waiting for approval."""
    may_be_harmless: bool = False
    """True for a remote call that is not known to have side effects. It blocks no later message."""
    ran_agents: bool = False
    known_ids: list[str] = Field(default_factory=list)
    """The ids that appeared in the prompts of the agents that this call ran."""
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
        """Return whether an agent wrote the result. Rules don't accept that as a value's source."""
        return self.ran_agents or self.is_a_sub_agent

    @property
    def may_have_changed_something(self) -> bool:
        return bool(self.effect_id) and self.status in (CallStatus.DONE, CallStatus.UNKNOWN)

    @property
    def is_sent_again(self) -> bool:
        """Return whether this is a remote call with no answer, which a retry sends again."""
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
    """The id that the SDK gave the interrupt."""
    tool: str | None = None
    """The tool's name, if the question was asked before that tool could run."""
    asked: Any = None
    parameters: list[str] = Field(default_factory=list)
    """The names of that tool's parameters, so that a misspelt edit can be detected."""
    required: list[str] = Field(default_factory=list)
    has_own_approver: bool = False
    """True if an approver is named in an agent's own hook, which only a replay can find."""

    @property
    def interrupt(self) -> Interrupt:
        return Interrupt(self.id, self.name, self.reason)

    @property
    def call(self) -> Call | None:
        """The call to approve, or None if `AskFirst` did not ask this question."""
        return call_in(self.interrupt)


class Answer(Stored):
    kind: Literal["answer"] = "answer"
    id: str
    response: Any
    by: str | None


class Waited(Stored):
    """The team stopped to wait for a person's answer."""

    kind: Literal["waited"] = "waited"
    note: str = ""


class Forgotten(Stored):
    """The steps with these keys are no longer replayed, and will run again."""

    kind: Literal["forgotten"] = "forgotten"
    keys: list[str]


class Stopped(Stored):
    """An attempt ended with no reply. The message is not running until another entry follows."""

    kind: Literal["stopped"] = "stopped"
    was_cancelled: bool = False
    refusal: str | None = None
    """The error's text, if the attempt raised `Refused`."""


class WasRefused(Stored):
    """The attempt ended by raising `Refused`."""

    kind: Literal["refused"] = "refused"
    text: str
    reported: list[str]
    """The ids of the effects that the refusal listed."""


Entry = Annotated[
    Opened
    | Received
    | AttemptStarted
    | AgentStarted
    | AgentRaised
    | ModelReply
    | UnusableReply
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
