"""The same jobs, wired in six ways with the Strands Agents SDK."""

from strands_scenarios.task import Role, Turn

__all__ = ["Role", "Turn"]
