"""Task ids that encode the task's context and its first message.

So a worker that has never seen a task can ask the conversation about it. The id is not a secret,
because the conversation checks who is asking.
"""

import base64
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from secrets import token_hex

from pydantic import TypeAdapter

_PAIR = TypeAdapter(tuple[str, str])


@dataclass(frozen=True)
class Origin:
    """The message that began a task."""

    caller: str
    context_id: str
    message_id: str

    @property
    def prefix(self) -> str:
        """The start of the id of every task that attempts this message."""
        pair = base64.urlsafe_b64encode(_PAIR.dump_json((self.context_id, self.message_id)))
        return f"{pair.decode().rstrip('=')}.{_digest(self.caller)[:8]}."

    def new_task_id(self) -> str:
        return self.prefix + token_hex(6)


def origin_of(task_id: str, caller: str) -> Origin | None:
    """Decode a task id. Return None unless we created it for this caller."""
    with suppress(ValueError):
        pair = base64.urlsafe_b64decode(task_id.partition(".")[0] + "==")
        origin = Origin(caller, *_PAIR.validate_json(pair))
        return origin if task_id.startswith(origin.prefix) else None
    return None


def context_for(caller: str, message_id: str) -> str:
    """Return the context id for a message that has none. Every worker derives the same one."""
    return _digest(f"{len(caller)} {caller} {message_id}")[:32]


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()
