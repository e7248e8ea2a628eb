"""Whoever is given each model call of a run, as it starts."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

watching: ContextVar[Callable[[Any], None] | None] = ContextVar("watching", default=None)
