"""What the workshop's tests share."""

import asyncio
import inspect
from typing import Any


def result_of(answer: Any) -> Any:
    """What a call gave, whether its function was written with `def` or with `async def`."""
    return asyncio.run(answer) if inspect.iscoroutine(answer) else answer
