"""How much a server takes on."""

from dataclasses import dataclass

from ..callers import MAX_BODY


@dataclass(frozen=True)
class Bounds:
    body_bytes: int = MAX_BODY
    task_seconds: float = 900
    tasks_at_once: int = 64
    request_seconds: float = 5
    """For a request's headers to arrive, and again for its body."""
    idle_connections: int = 500
