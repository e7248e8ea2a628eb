"""An entry point for Amazon Bedrock AgentCore. It needs the `agentcore` extra.

`app_around(stream, caller=by_agentcore).run()` serves /invocations and /ping on port 8080. Each
AgentCore session is a conversation. Post {"prompt": "...", "message_id": "..."}. If the response
has "waiting", post {"answers": {ID: "yes"}} in the same session.
"""

import asyncio
import base64
import inspect
import json
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

from bedrock_agentcore.runtime import BedrockAgentCoreApp, RequestContext
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, StreamingResponse

from ..approval import answers
from ..outcomes import BadMessage, Event, Message, Waiting
from .callers import MAX_BODY, UNKNOWN, Caller, checked, user_of
from .serving import Served, events_of, public_message_of, server_sent, tools_by_outcome

_USAGE = 'Send {"prompt": TEXT}, or {"answers": {ID: TEXT}} in a waiting session.'
_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-"
NO_IDENTITY = (
    "AgentCore passed on no verified identity. Give the runtime a customJWTAuthorizer, add "
    "Authorization to its requestHeaderAllowlist, and call it with a JWT that has a subject."
)

log = logging.getLogger(__name__)


def by_agentcore(request: Request) -> str | None:
    """Return the subject of the request's JWT as the user. Use this only on AgentCore.

    The signature is not checked here, because AgentCore passes a token on only after verifying it.
    AgentCore's User-Id header is ignored, because the caller can choose any value for it.
    """
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    with suppress(ValueError, LookupError, TypeError):
        subject = json.loads(base64.urlsafe_b64decode(f"{token.split('.')[1]}=="))["sub"]
        if scheme.lower() == "bearer" and isinstance(subject, str) and subject.strip():
            return subject
    log.warning(NO_IDENTITY)
    return None


def app_around(stream: Served, *, caller: Caller | None = None) -> BedrockAgentCoreApp:
    """Return an AgentCore app that serves a project's `stream` or `send` function.

    With `stream` it responds with server-sent events, and with `send` in JSON. The runtime drops
    the body of an error response, so a refusal is {"error": ...} with status 200.
    """
    who = checked(caller)
    app = BedrockAgentCoreApp(middleware=[Middleware(RequestBodyLimitMiddleware, MAX_BODY)])

    @app.entrypoint
    async def invoke(payload: Any, context: RequestContext) -> Any:
        request: Any = context.request
        if (user := await user_of(who, request)) is None:
            if who is by_agentcore:
                return {"error": NO_IDENTITY}
            return JSONResponse({"error": UNKNOWN}, 401)
        told = _run(stream, payload, request, user)
        if inspect.isasyncgenfunction(stream):
            # The SDK runs this function on a loop of its own. The turn stays there, so that a tool
            # which blocks does not hold up /ping.
            lines = server_sent(told, asyncio.get_running_loop())
            return StreamingResponse(lines, media_type="text/event-stream")
        last = [one async for one in told][-1]
        return {key: value for key, value in last.items() if key != "kind"}

    return app


async def _run(
    stream: Served, payload: Any, request: Request, user: str
) -> AsyncGenerator[dict[str, Any], None]:
    try:
        message, headers = _message_in(payload), request.headers
        if not (session := headers.get(f"{_HEADER}Session-Id")):
            raise BadMessage(f"Name the session, in the header {_HEADER}Session-Id.")
        # Each of boto3's retries has the same invocation id.
        sent_as = headers.get("amz-sdk-invocation-id") or headers.get(f"{_HEADER}Request-Id")
        message_id = _id_in(payload) or sent_as
        async with aclosing(events_of(stream, session, message, user, message_id)) as events:
            async for event in events:
                yield _plain(event)
    except Exception as error:
        yield {"kind": "done", "error": public_message_of(error), **tools_by_outcome(error)}


def _plain(event: Event) -> dict[str, Any]:
    if event.kind != "done":
        return {key: value for key, value in vars(event).items() if value}
    if not isinstance(event.outcome, Waiting):
        return {"kind": "done", "reply": str(event.outcome), **tools_by_outcome(event.outcome)}
    note: dict[str, Any] = {"note": event.outcome.note} if event.outcome.note else {}
    note |= {} if event.outcome.is_taken else {"is_taken": False}
    return {"kind": "done", "waiting": {i.id: i.reason for i in event.outcome.interrupts}, **note}


def _id_in(payload: dict[str, Any]) -> str | None:
    if "messageId" in payload:  # A2A's spelling. If it were ignored, a resend would run twice.
        raise BadMessage("The key for the id is message_id, not messageId. Rename it.")
    match payload.get("message_id"):
        case None:
            return None
        case str(name):
            return name if name.strip() else None
        case int(number) if not isinstance(number, bool):
            return str(number)
    raise BadMessage("Give message_id as text.")


def _message_in(payload: Any) -> Message:
    match payload:
        case {"prompt": str(prompt)} if prompt.strip():
            return prompt
        case {"answers": dict(given)} if given and None not in given.values():
            return answers(given)
    raise BadMessage(_USAGE)
