"""Test Strands agents without a model provider.

The kit has an offline model (a Python stand-in for the LLM), a trace of what each agent saw and
did, and assertions on that trace. In pytest, start with the `offline` fixture.

The names below are the public interface. They load on first use, because pytest imports this
package for its plugin, and a test run that has no agents should not pay for importing Strands.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import OfflineError as OfflineError
    from .fixture.offline import Offline as Offline
    from .model.models import OfflineModel as OfflineModel
    from .model.request import Request as Request
    from .model.steps import Step as Step
    from .model.steps import call as call
    from .model.steps import chunks as chunks
    from .model.steps import cited as cited
    from .model.steps import filtered as filtered
    from .model.steps import guardrail as guardrail
    from .model.steps import handoff as handoff
    from .model.steps import max_tokens as max_tokens
    from .model.steps import outage as outage
    from .model.steps import output as output
    from .model.steps import overflow as overflow
    from .model.steps import reasoning as reasoning
    from .model.steps import throttle as throttle
    from .model.steps import with_usage as with_usage
    from .traces.recording import Recording as Recording
    from .traces.runs import Runs as Runs
    from .traces.trace import Trace as Trace

_HOMES = {
    "Offline": "fixture.offline",
    "OfflineError": "errors",
    "OfflineModel": "model.models",
    "Recording": "traces.recording",
    "Request": "model.request",
    "Runs": "traces.runs",
    "Step": "model.steps",
    "Trace": "traces.trace",
    "call": "model.steps",
    "chunks": "model.steps",
    "cited": "model.steps",
    "filtered": "model.steps",
    "guardrail": "model.steps",
    "reasoning": "model.steps",
    "handoff": "model.steps",
    "max_tokens": "model.steps",
    "outage": "model.steps",
    "output": "model.steps",
    "overflow": "model.steps",
    "throttle": "model.steps",
    "with_usage": "model.steps",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
