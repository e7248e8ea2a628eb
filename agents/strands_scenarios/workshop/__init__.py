"""Helpers for the tests in the workshop's exercises."""

import asyncio
import inspect
from typing import Any


def result_of(answer: Any) -> Any:
    """Return a call's result, whether its function was written with `def` or with `async def`."""
    return asyncio.run(answer) if inspect.iscoroutine(answer) else answer
