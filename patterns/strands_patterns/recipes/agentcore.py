"""An entry point for Amazon Bedrock AgentCore. Extra: `agentcore`.

`app_around(send).run()` serves /invocations and /ping on port 8080. A session is a conversation.
Post {"prompt": "..."}. If the answer has "waiting", post {"answers": {ID: "yes"}} in that session.

Tested on its local server. It has not been deployed, so IAM, scaling and the end of an idle
session are untried. AgentCore deletes a session's files, so keep conversations in S3 there.
"""

import logging
from collections.abc import Awaitable, Callable
from typing import Any
from uuid import uuid4

from bedrock_agentcore.runtime import BedrockAgentCoreApp, RequestContext
from starlette.responses import JSONResponse
from strands.types.exceptions import ConcurrencyException

from strands_scenarios.conversations import FOR_THE_USER, BadMessage, words_of
from strands_scenarios.messages import StillWaiting, answers

Send = Callable[[Any], Awaitable[Any]]
_USAGE = 'Send {"prompt": TEXT}, or {"answers": {ID: TEXT}} in a waiting session.'


def app_around(send: Callable[[str, Any], Awaitable[Any]]) -> BedrockAgentCoreApp:
    """`send` is that of a project's app.py."""
    app = BedrockAgentCoreApp()

    @app.entrypoint
    async def invoke(payload: Any, context: RequestContext) -> Any:
        try:
            result = await send(context.session_id or uuid4().hex, _message_in(payload))
        except (*FOR_THE_USER, StillWaiting) as error:
            is_a_matter_of_time = isinstance(error, ConcurrencyException | StillWaiting)
            return JSONResponse({"error": words_of(error)}, 409 if is_a_matter_of_time else 400)
        except Exception:  # Its text may quote a request, so it stays here.
            logging.getLogger(__name__).exception("The run failed.")
            return JSONResponse({"error": "The run failed."}, 500)
        if interrupts := getattr(result, "interrupts", None):
            note = {"note": result.note} if getattr(result, "note", "") else {}
            return {"waiting": {interrupt.id: interrupt.reason for interrupt in interrupts}, **note}
        return {"reply": str(result).strip()}

    return app


def _message_in(payload: Any) -> Any:
    match payload:
        case {"prompt": str(prompt)} if prompt.strip():
            return prompt
        case {"answers": dict(given)} if given and None not in given.values():
            return answers(given)
    raise BadMessage(_USAGE)


def app_for(new_team: Callable[[], Send]) -> BedrockAgentCoreApp:
    """For an agent's `invoke_async`, or what `build` gives. It keeps sessions in memory."""
    teams: dict[str, Send] = {}
    waiting: dict[str, set[str]] = {}

    async def send(session: str, message: Any) -> Any:
        is_text, asked = isinstance(message, str), waiting.get(session, set())
        if is_text and asked:
            raise StillWaiting("This session waits for answers.", [])
        if not is_text and not {m["interruptResponse"]["interruptId"] for m in message} <= asked:
            raise BadMessage(_USAGE)
        if session not in teams:
            teams[session] = new_team()
        waiting.pop(session, None)
        result = await teams[session](message)
        waiting[session] = {interrupt.id for interrupt in getattr(result, "interrupts", None) or ()}
        return result

    return app_around(send)
