"""Test Strands agents with no provider: an offline model, a trace of it, and assertions.

The names below are the public interface. They load on first use, because pytest imports this
package for its plugin, and a test run that has no agents should not pay for importing Strands.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import OfflineError as OfflineError
    from .model import OfflineModel as OfflineModel
    from .offline import Offline as Offline
    from .recording import Recording as Recording
    from .request import Request as Request
    from .runs import Runs as Runs
    from .steps import Step as Step
    from .steps import call as call
    from .steps import handoff as handoff
    from .steps import max_tokens as max_tokens
    from .steps import outage as outage
    from .steps import output as output
    from .steps import overflow as overflow
    from .steps import throttle as throttle
    from .trace import Trace as Trace

_HOMES = {
    "Offline": "offline",
    "OfflineError": "errors",
    "OfflineModel": "model",
    "Recording": "recording",
    "Request": "request",
    "Runs": "runs",
    "Step": "steps",
    "Trace": "trace",
    "call": "steps",
    "handoff": "steps",
    "max_tokens": "steps",
    "outage": "steps",
    "output": "steps",
    "overflow": "steps",
    "throttle": "steps",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
