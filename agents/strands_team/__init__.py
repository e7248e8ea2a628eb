"""Rules, approvals and stored conversations, around any Strands `Agent`, `Swarm` or `Graph`."""

from .approval import CANCEL, AskFirst, answers
from .cast import Cast, ModelFor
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
from .parts.colleagues import graph_as_tool
from .parts.each import Each
from .parts.edges import Start, all_done, router, when
from .parts.members import HandOffOrReply, reply_to_user
from .roles import Role
from .rules import After, Check, From, Guard, Hide, Ledger, Objection, Once, Rule, Then

__all__ = [
    "CANCEL",
    "After",
    "AskFirst",
    "BadMessage",
    "Call",
    "Cast",
    "Check",
    "Conversation",
    "Each",
    "Event",
    "From",
    "Guard",
    "HandOffOrReply",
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
    "Start",
    "Then",
    "Waiting",
    "all_done",
    "answers",
    "graph_as_tool",
    "idempotency_key",
    "in_order",
    "reply_to_user",
    "router",
    "when",
]
