"""Reads a request's body within a deadline, and rejects one that is too large or malformed."""

import asyncio
import json
from typing import Any, NoReturn

from pydantic_core import to_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .bounds import Bounds

PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS = -32700, -32600, -32602
VERSION_NOT_SUPPORTED = -32009
_METHODS_OF_VERSION_1 = (
    "SendMessage",
    "SendStreamingMessage",
    "GetTask",
    "ListTasks",
    "CancelTask",
    "SubscribeToTask",
)


class _Refused(Exception):
    def __init__(self, code: int, message: str, request: Any = None, status: int = 200) -> None:
        named = request.get("id") if isinstance(request, dict) else None
        is_plain = type(named) is int or (isinstance(named, str) and named.isprintable())
        error = {"code": code, "message": message}
        reply = {"jsonrpc": "2.0", "id": named if is_plain else None, "error": error}
        self.response = JSONResponse(reply, status, {"Connection": "close"})


class BodyMiddleware:
    def __init__(self, app: ASGIApp, bounds: Bounds) -> None:
        self.app, self.bounds = app, bounds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self.app(scope, receive, send)
        try:
            _check(body := await self._read(Request(scope, receive)))
        except _Refused as refusal:
            return await refusal.response(scope, receive, send)
        except ClientDisconnect:
            return None
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, again, send)

    async def _read(self, request: Request) -> bytes:
        body, seconds = b"", min(self.bounds.request_seconds, self.bounds.task_seconds)
        problem = f"The body is larger than {self.bounds.body_bytes:,} bytes."
        if int(request.headers.get("content-length", 0)) > self.bounds.body_bytes:
            raise _Refused(INVALID_REQUEST, problem, status=413)
        try:
            async with asyncio.timeout(seconds):
                async for chunk in request.stream():  # a2a-sdk's limit misses chunked bodies.
                    if len(body := body + chunk) > self.bounds.body_bytes:
                        raise _Refused(INVALID_REQUEST, problem, status=413)
        except TimeoutError:
            problem = f"The body did not arrive within {seconds:g} s."
            raise _Refused(INVALID_REQUEST, problem, status=408) from None
        return body


def _check(body: bytes) -> None:
    try:
        request = json.loads(body, parse_constant=_not_json)
    except (ValueError, RecursionError):
        raise _Refused(PARSE_ERROR, "The body is not JSON in UTF-8.") from None
    try:
        to_json(request)  # As it will be stored and sent back.
    except ValueError:
        problem = "The request has half of a surrogate pair, or is nested too deeply."
        raise _Refused(INVALID_PARAMS, problem, request) from None
    if isinstance(request, dict) and request.get("method") in _METHODS_OF_VERSION_1:
        problem = "That is a method of A2A version 1.0. This agent speaks only version 0.3."
        raise _Refused(VERSION_NOT_SUPPORTED, problem, request)
    params = request.get("params") if isinstance(request, dict) else None
    parts = (params, params.get("configuration")) if isinstance(params, dict) else ()
    for part in (part for part in parts if isinstance(part, dict)):
        if str(part.get("historyLength", part.get("history_length"))).strip().startswith("-"):
            raise _Refused(INVALID_PARAMS, "historyLength cannot be negative.", request)


def _not_json(word: str) -> NoReturn:
    raise ValueError(word)
