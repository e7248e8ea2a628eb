"""AG-UI, for a front end. Extra: `ag-ui`."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from ag_ui import core
from ag_ui.core import BaseEvent, RunAgentInput
from ag_ui_strands import create_strands_app
from fastapi import FastAPI

from ..approval import answers
from ..outcomes import FOR_THE_USER


class Sending:
    """A thread is a conversation. Only the UI's last message is read: the server has the rest."""

    name = "team"

    def __init__(self, send: Callable[[str, Any], Awaitable[Any]]) -> None:
        self.send = send

    async def run(self, asked: RunAgentInput) -> AsyncIterator[BaseEvent]:
        ids: dict[str, Any] = {"thread_id": asked.thread_id, "run_id": asked.run_id}
        yield core.RunStartedEvent(**ids)
        said = {entry.interrupt_id: _response(entry) for entry in asked.resume or ()}
        texts: list[Any] = [m.content for m in asked.messages[-1:] if m.role == "user"]
        try:
            reply = await self.send(asked.thread_id, answers(said) or (texts[0] if texts else ""))
        except FOR_THE_USER as error:
            yield core.RunErrorEvent(message=str(error), code=type(error).__name__)
            return
        except Exception:  # Its text may quote a request, so it stays here.
            logging.getLogger(__name__).exception("The run failed.")
            yield core.RunErrorEvent(message="The run failed.")
            return
        yield core.TextMessageStartEvent(message_id=asked.run_id, role="assistant")
        yield core.TextMessageContentEvent(message_id=asked.run_id, delta=str(reply) or " ")
        yield core.TextMessageEndEvent(message_id=asked.run_id)
        if waiting := getattr(reply, "interrupts", None):
            each = [
                core.Interrupt(id=i.id, reason="approval", metadata={"asked": i.reason})
                for i in waiting
            ]
            ids["outcome"] = core.RunFinishedInterruptOutcome(interrupts=each)
        yield core.RunFinishedEvent(**ids)


def _response(entry: core.ResumeEntry) -> str:
    payload = entry.payload if isinstance(entry.payload, dict) else {}
    return "yes" if entry.status == "resolved" and payload.get("approved") is True else "no"


def app_around(
    send: Callable[[str, Any], Awaitable[Any]], auth: Callable[..., Any] | None = None
) -> FastAPI:
    """`send` is that of a project's app.py. Answer an approval in `resume`."""
    adapter: Any = Sending(send)
    app: FastAPI = create_strands_app(adapter, "/", cors_enabled=False, auth=auth)
    return app
