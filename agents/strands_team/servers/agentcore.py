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

from ..approval import answers
from ..outcomes import FOR_THE_USER, BadMessage

_USAGE = 'Send {"prompt": TEXT}, or {"answers": {ID: TEXT}} in a waiting session.'


def app_around(send: Callable[[str, Any], Awaitable[Any]]) -> BedrockAgentCoreApp:
    """`send` is that of a project's app.py."""
    app = BedrockAgentCoreApp()

    @app.entrypoint
    async def invoke(payload: Any, context: RequestContext) -> Any:
        try:
            result = await send(context.session_id or uuid4().hex, _message_in(payload))
        except FOR_THE_USER as error:
            is_a_matter_of_time = isinstance(error, ConcurrencyException)
            return JSONResponse({"error": str(error)}, 409 if is_a_matter_of_time else 400)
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
