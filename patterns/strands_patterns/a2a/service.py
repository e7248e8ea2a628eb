"""What a service is, apart from the wire."""

from collections.abc import Callable
from dataclasses import dataclass

from strands import Agent


@dataclass(frozen=True)
class Service:
    name: str
    description: str
    example: str
    """A message that it understands, for its card."""
    agent_for: Callable[[str], Agent]
    """Builds a fresh agent with a structured output model for one message. It may raise
    `BadInput`, whose text the caller is shown."""


@dataclass(frozen=True)
class Bounds:
    body_bytes: int = 64_000
    task_seconds: float = 120
    tasks_at_once: int = 64
    turns: int = 8
    request_seconds: float = 5
    """For a request's headers to arrive, and again for its body."""
    idle_connections: int = 500
