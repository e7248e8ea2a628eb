"""A conversation with a team, which outlasts its process and runs no effect twice.

Each step of a message is written in a journal. After a crash, an error or an approval, the team is
built afresh and run again, and the steps that the journal has are answered from it.

    conversation.py   the public class
    exchange.py       is this message new, a repeat, a retry or an answer?
    attempt.py        builds the team and runs it once
    replay/           records each step, or answers it from the journal
    report.py         says what was done
    status.py         tells a server what a message has come to, and changes nothing
    giving_up.py      cancels a message that waits
    closing.py        moves a journal into the conversation's history
    storage/          the files
"""

from .conversation import Conversation
from .replay.positions import current_guard, idempotency_key

__all__ = ["Conversation", "current_guard", "idempotency_key"]
