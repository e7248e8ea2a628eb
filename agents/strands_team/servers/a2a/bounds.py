"""The limits of an A2A server."""

from dataclasses import dataclass

from ..callers import MAX_BODY


@dataclass(frozen=True)
class Bounds:
    """The limits of one A2A server process."""

    body_bytes: int = MAX_BODY
    """The largest request body that it accepts."""
    task_seconds: float = 900
    """How long a task may run before it fails."""
    tasks_at_once: int = 64
    """How many tasks may run at once. Further callers are told that the service is busy."""
    request_seconds: float = 5
    """How long it waits for a request's headers, and then again for its body."""
    idle_connections: int = 500
    """How many connections may be open with no request. `Server.run` closes the oldest."""
