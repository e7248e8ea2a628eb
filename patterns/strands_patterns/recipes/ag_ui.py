"""Live progress for a UI over AG-UI, and an approval that the UI answers. Extra: `ag-ui`.

The UI gets the reply. It is sent no prompt, tool arguments, tool result, state or reasoning.
The one exception is the call that a person is asked to approve.

This serves one plain agent. For a project's `send`, use strands_team.servers.ag_ui.

Tested with HTTP requests to the app. It has not been run behind a hosted front end.
"""

from collections.abc import AsyncIterator, Callable, Collection
from typing import Any

from ag_ui.core import BaseEvent, RunAgentInput
from ag_ui_strands import StrandsAgent, StrandsAgentConfig, ToolBehavior, create_strands_app
from fastapi import FastAPI
from strands import Agent
from strands.hooks import HookRegistry

# Events and fields are let through by name, so that a kind added later stays private.
PUBLIC = {
    "RUN_STARTED": {"thread_id", "run_id"},
    "RUN_FINISHED": {"thread_id", "run_id", "outcome"},
    "STEP_STARTED": {"step_name"},
    "STEP_FINISHED": {"step_name"},
    "TOOL_CALL_START": {"tool_call_id", "tool_call_name"},
    "TOOL_CALL_END": {"tool_call_id"},
    "TEXT_MESSAGE_START": {"message_id", "role"},
    "TEXT_MESSAGE_CONTENT": {"message_id", "delta"},
    "TEXT_MESSAGE_END": {"message_id"},
    "RUN_ERROR": {"code"},
}


class ProgressOnly(StrandsAgent):
    async def run(self, input_data: RunAgentInput, **options: Any) -> AsyncIterator[BaseEvent]:
        async for event in super().run(input_data, **options):
            if fields := PUBLIC.get(event.type.value):
                kept = {name: getattr(event, name) for name in fields}
                if event.type.value == "RUN_ERROR":  # An error's text may quote a request.
                    kept["message"] = "The run failed."
                yield type(event)(**kept)


class ItsHooks:
    """The adapter makes an agent for each thread, without the hooks and plugins of yours."""

    def __init__(self, agent: Agent) -> None:
        self.plugins = list(filter(_is_yours, agent._plugin_registry._plugins.values()))
        self.callbacks = [
            (kind, entry)
            for kind, entries in agent.hooks._registered_callbacks.items()
            for entry in entries
            if _is_yours(owner := getattr(entry.callback, "__self__", entry.callback))
            and owner not in self.plugins
        ]

    def register_hooks(self, registry: HookRegistry, **_: Any) -> None:
        for kind, entry in self.callbacks:
            registry.add_callback(kind, entry.callback, order=entry.order)


def _is_yours(part: object) -> bool:
    """Each new agent makes the SDK's other parts for itself."""
    home = str(getattr(part, "__module__", ""))
    return not home.startswith("strands.") or home.startswith("strands.vended_")


def app_for(
    agent: Agent, ask_first: Collection[str], auth: Callable[..., Any] | None = None
) -> FastAPI:
    """Serve it with uvicorn. `auth` is a FastAPI dependency that checks each caller.

    `agent` is a template, copied for each thread. A run that needs approval ends with an
    interrupt, which the UI answers in `resume` with the payload {"approved": true}.
    """
    config = StrandsAgentConfig(
        tool_behaviors={name: ToolBehavior(interrupt_on_call=True) for name in ask_first},
        replay_history_into_strands=False,  # The UI has only part of it, so the server keeps it.
    )
    its = ItsHooks(agent)
    adapter = ProgressOnly(agent, agent.name, config=config, hooks=[its], plugins=its.plugins)
    app: FastAPI = create_strands_app(adapter, "/", cors_enabled=False, auth=auth)
    return app
