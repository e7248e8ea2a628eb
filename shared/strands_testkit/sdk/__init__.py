"""Everything that the kit needs from Strands beyond its public interface.

This file has the names that are private, or that moved between versions. `wording` has the SDK's
prompt texts that the kit parses. If a release changes either, the kit raises `SdkChanged`.
"""

from functools import cache
from importlib import import_module
from importlib.metadata import version
from types import ModuleType
from typing import Any

from strands.hooks import HookRegistry
from strands.models.model import Model
from strands.tools.decorator import DecoratedFunctionTool

from ..errors import SdkChanged

OLDEST, NEWEST_TESTED = "1.20", "1.72"
_NATIVE_OUTPUT_SINCE = 1, 62


def changed(need: str) -> SdkChanged:
    return SdkChanged(
        f"strands-testkit needs {need}, which strands-agents {version('strands-agents')} lacks. "
        f"It is tested on {OLDEST} to {NEWEST_TESTED}. Upgrade strands-testkit, or run: "
        f'pip install "strands-agents=={NEWEST_TESTED}.*"'
    )


def private(owner: Any, name: str) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError:
        raise changed(f"{getattr(owner, '__name__', type(owner).__name__)}.{name}") from None


def module(name: str) -> ModuleType | None:
    try:
        return import_module(f"strands.{name}")
    except ImportError:
        return None


def _event(name: str) -> Any:
    for home in ("hooks", "experimental.hooks.multiagent"):
        if found := getattr(module(home), name, None):
            return found
    raise changed(f"the hook {name}")


private(HookRegistry, "invoke_callbacks_async")

BeforeNodeCallEvent = _event("BeforeNodeCallEvent")
AfterNodeCallEvent = _event("AfterNodeCallEvent")
BeforeMultiAgentInvocationEvent = _event("BeforeMultiAgentInvocationEvent")


def retry_wait() -> tuple[ModuleType, str | None]:
    """Return the module that waits before a retry, and the name of its function for that.

    In older versions it has none, and calls `asyncio.sleep` itself.
    """
    for name in ("retry.model_retry_strategy", "event_loop._retry", "event_loop.event_loop"):
        if (found := module(name)) and hasattr(found, "asyncio"):
            function = "_wait_for_retry_delay"
            return found, function if hasattr(found, function) else None
    raise changed("a known way to skip the wait before a retry")


def check_arguments(tool: Any, arguments: Any) -> bool:
    """Raise what a `@tool` would for these arguments. Return False for any other kind of tool."""
    if isinstance(tool, DecoratedFunctionTool):
        private(private(tool, "_metadata"), "validate_input")(arguments)
        return True
    return False


def has_native_output(model: Model) -> bool:
    """Return whether the SDK asks this model for structured output without forcing a tool call."""
    return bool(getattr(model, _native_output_flag(), False))


def set_native_output(model: Model, is_native: bool) -> None:
    setattr(model, _native_output_flag(), is_native)


@cache
def _native_output_flag() -> str:
    name = "_supports_structured_output"
    if tuple(map(int, version("strands-agents").split(".")[:2])) >= _NATIVE_OUTPUT_SINCE:
        private(Model, name)
    return name
