"""A stored conversation with a team of agents, in which a retry repeats no side effect.

Each step of a message is written to a journal. After a crash, an error or an approval, the team is
built again and run from the start. Steps that are in the journal are replayed: they get their
recorded results, and don't run. One such run of the team is an "attempt". A message is "open" until
its journal has been moved into the conversation's history, which "closes" it.

    conversation.py   the public class
    exchange.py       decides whether a message is new, a repeat, a retry or an answer
    attempt.py        builds the team and runs it once
    replay/           records each step, or replays it from the journal
    report.py         works out which side effects went through
    status.py         tells a server the state of a message, and changes nothing
    giving_up.py      cancels a message that is waiting for approval
    closing.py        moves a journal into the conversation's history
    storage/          reads, writes and locks the files
"""

from .conversation import Conversation
from .replay.positions import current_guard, idempotency_key

__all__ = ["Conversation", "current_guard", "idempotency_key"]
