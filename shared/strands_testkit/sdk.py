"""Where each supported version of Strands keeps what the kit needs. 1.20 is the oldest."""

from importlib import import_module
from importlib.metadata import version
from types import ModuleType
from typing import Any

from strands.hooks import HookRegistry


def module(name: str) -> ModuleType | None:
    try:
        return import_module(f"strands.{name}")
    except ImportError:
        return None


def _unsupported(lack: str) -> ImportError:
    return ImportError(
        f"strands-testkit needs {lack}, which strands-agents {version('strands-agents')} lacks. "
        'Run: pip install --upgrade "strands-agents>=1.20" strands-testkit'
    )


def _event(name: str) -> Any:
    for home in ("hooks", "experimental.hooks.multiagent"):
        if found := getattr(module(home), name, None):
            return found
    raise _unsupported(f"the hook {name}")


if not hasattr(HookRegistry, "invoke_callbacks_async"):
    raise _unsupported("asynchronous hooks")

BeforeNodeCallEvent = _event("BeforeNodeCallEvent")
AfterNodeCallEvent = _event("AfterNodeCallEvent")
BeforeMultiAgentInvocationEvent = _event("BeforeMultiAgentInvocationEvent")


def retry_module() -> ModuleType:
    """The module that waits before a throttled call is made again."""
    for name in ("retry.model_retry_strategy", "event_loop._retry", "event_loop.event_loop"):
        if (found := module(name)) and hasattr(found, "asyncio"):
            return found
    raise _unsupported("a known way to skip the wait before a retry")
