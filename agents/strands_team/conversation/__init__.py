"""A conversation with a team, which outlasts its process and makes no effect twice."""

from .conversation import Conversation

__all__ = ["Conversation"]
