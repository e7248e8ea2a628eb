"""Rules, approvals and stored conversations, around any Strands `Agent`, `Swarm` or `Graph`."""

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
