"""An optional library that adds rules, approvals and stored conversations to Strands agents.

None of these names are part of Strands. Start with one of these:

    Conversation   wraps an Agent, a Swarm or a Graph, so that a retry repeats no side effect
    Guard          a hook that enforces rules, such as `Once`, on any Strands agent
    AskFirst       a hook that asks a person to approve a tool call
    servers        serve a conversation over A2A, AG-UI or AgentCore

In this package, a "team" is the Agent, Swarm or Graph that handles a message, and an "effect" is a
call of a tool that has a side effect, such as a payment.
"""

from .approval import CANCEL, AskFirst, answers
from .conversation import Conversation, idempotency_key
from .order import in_order
from .outcomes import (
    BadMessage,
    Call,
    Event,
    Message,
    NothingWaits,
    NotMade,
    NotYours,
    Refused,
    Reply,
    Send,
    Waiting,
)
from .roles import ModelFor, Role
from .rules import After, Check, From, Guard, Hide, Ledger, Objection, Once, Rule, Then

__all__ = [
    "CANCEL",
    "After",
    "AskFirst",
    "BadMessage",
    "Call",
    "Check",
    "Conversation",
    "Event",
    "From",
    "Guard",
    "Hide",
    "Ledger",
    "Message",
    "ModelFor",
    "NotMade",
    "NotYours",
    "NothingWaits",
    "Objection",
    "Once",
    "Refused",
    "Reply",
    "Role",
    "Rule",
    "Send",
    "Then",
    "Waiting",
    "answers",
    "idempotency_key",
    "in_order",
]
