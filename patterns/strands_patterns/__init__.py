"""The same jobs, wired in six ways with the Strands Agents SDK."""

from strands_scenarios.task import Role, Turn, says

__all__ = ["Role", "Turn", "says"]
