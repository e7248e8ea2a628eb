"""Finds the message or the answers in a run's input, with an id that stays the same on a resend.

A client makes a new `runId` for every run, so that cannot be the id.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ag_ui import core
from strands.interrupt import Interrupt

from ...approval import CANCEL, MALFORMED_YES, answers, call_in, is_no, is_yes
from ...conversation.encoding import digest
from ...outcomes import BadMessage, Message


@dataclass(frozen=True)
class Sent:
    message: Message
    id: str


def refuse_what_is_not_read(asked: core.RunAgentInput) -> None:
    """Reject input that the agents would never see, so the front end doesn't assume they have
    it."""
    instructions = [one for one in asked.messages if one.role in ("system", "developer")]
    unread = {
        "This server cannot call frontend tools. Send no `tools`.": asked.tools,
        "This server does not read `context`. Put it in the user's message.": asked.context,
        "This server does not read `state`. Put it in the user's message.": asked.state,
        "This server takes no system or developer message. Leave it out.": instructions,
    }
    if problems := [problem for problem, given in unread.items() if given]:
        raise BadMessage(" ".join(problems))


def last_message_in(messages: Sequence[Any]) -> Sent:
    """Return the user's last message.

    The conversation already has the earlier ones, and any later ones are from a run being retried.
    """
    if not (last := next((one for one in reversed(messages) if one.role == "user"), None)):
        raise BadMessage("The run has no message with the role `user`. Add one.")
    if not last.id.strip():
        raise BadMessage("Give each message its own id.")
    if isinstance(last.content, str):
        return Sent(last.content, last.id)
    texts = [part.text for part in last.content if part.type == "text"]
    if len(texts) < len(last.content):
        raise BadMessage("This server accepts only text. Remove the message's other content.")
    return Sent("\n".join(texts), last.id)


def answers_in(resume: Sequence[core.ResumeEntry], open_: Sequence[Interrupt], user: str) -> Sent:
    """Return the answers in a resume. Its id is derived from them, as it has none of its own."""
    given = {entry.interrupt_id: _response(entry) for entry in resume}
    if len(given) < len(resume):
        raise BadMessage("`resume` answers one interrupt twice.")
    missing = [one.id for one in open_ if one.id not in given]
    if 0 < len(missing) < len(open_):  # If it answers none of them, it may be an old resend.
        raise BadMessage(f"`resume` must answer every open interrupt. It lacks {missing}.")
    for interrupt in open_:
        if call_in(interrupt) and interrupt.id in given:
            _check_an_approval(given[interrupt.id])
    if all(entry.status == "cancelled" for entry in resume):  # Its user may always withdraw it.
        given = dict.fromkeys(given, CANCEL)
    in_order = dict(sorted(given.items()))
    return Sent(answers(in_order), f"resume-{digest(user, in_order)}")


def _response(entry: core.ResumeEntry) -> Any:
    if entry.status == "cancelled":
        return "no"
    if entry.payload is None:
        raise BadMessage("A resolved interrupt needs a `payload`.")
    return entry.payload


def _check_an_approval(payload: Any) -> None:
    """Reject a malformed payload, which the conversation would treat as a final refusal."""
    is_a_no = isinstance(payload, dict) and payload.get("approved") is False
    if not (is_a_no or is_no(payload) or is_yes(payload)):
        raise BadMessage(f'{MALFORMED_YES} To refuse, answer {{"approved": false}}.')
