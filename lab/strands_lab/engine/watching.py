"""Holds the callback that `--watch` uses to receive each model call as it starts."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

watching: ContextVar[Callable[[Any], None] | None] = ContextVar("watching", default=None)
