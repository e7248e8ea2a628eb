"""An entry point for Amazon Bedrock AgentCore. Extra: `agentcore`.

`app_around(stream, caller=by_agentcore).run()` serves /invocations and /ping on port 8080. A
session is a conversation. Post {"prompt": "..."}. If the answer has "waiting", post
{"answers": {ID: "yes"}} in that session.
"""

import base64
import inspect
import json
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
from .serving import Served, events_of, server_sent, words_for

_USAGE = 'Send {"prompt": TEXT}, or {"answers": {ID: TEXT}} in a waiting session.'
_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-"


def by_agentcore(request: Request) -> str:
    """Only for an app that runs on AgentCore, which has checked the caller already.

    The user is the subject of the JWT, or else the `runtimeUserId` of a caller with IAM. Callers
    with neither are all one user.
    """
    with suppress(ValueError, LookupError, TypeError):
        claims = request.headers["authorization"].removeprefix("Bearer ").split(".")[1]
        return str(json.loads(base64.urlsafe_b64decode(f"{claims}=="))["sub"])
    return request.headers.get(f"{_HEADER}User-Id", "")


def app_around(stream: Served, *, caller: Caller | None = None) -> BedrockAgentCoreApp:
    """With a project's `stream` it answers in server-sent events, and with its `send` in JSON.

    The runtime drops the body of an error status. So a refusal is {"error": ...} with status 200.
    """
    who = checked(caller)
    app = BedrockAgentCoreApp(middleware=[Middleware(RequestBodyLimitMiddleware, MAX_BODY)])

    @app.entrypoint
    async def invoke(payload: Any, context: RequestContext) -> Any:
        request: Any = context.request
        if (user := await user_of(who, request)) is None:
            return JSONResponse({"error": UNKNOWN}, 401)
        told = _run(stream, payload, request, user)
        if inspect.isasyncgenfunction(stream):
            return StreamingResponse(server_sent(told), media_type="text/event-stream")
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
        message_id = str(payload["message_id"]) if "message_id" in payload else sent_as
        async with aclosing(events_of(stream, session, message, user, message_id)) as events:
            async for event in events:
                yield _plain(event)
    except Exception as error:
        yield {"kind": "done", "error": words_for(error)}


def _plain(event: Event) -> dict[str, Any]:
    if event.kind != "done":
        return {key: value for key, value in vars(event).items() if value}
    if not isinstance(event.outcome, Waiting):
        return {"kind": "done", "reply": str(event.outcome)}
    note = {"note": event.outcome.note} if event.outcome.note else {}
    return {"kind": "done", "waiting": {i.id: i.reason for i in event.outcome.interrupts}, **note}


def _message_in(payload: Any) -> Message:
    match payload:
        case {"prompt": str(prompt)} if prompt.strip():
            return prompt
        case {"answers": dict(given)} if given and None not in given.values():
            return answers(given)
    raise BadMessage(_USAGE)
