"""Middleware that answers /health, identifies the caller, and continues the caller's trace."""

from collections.abc import Callable

from opentelemetry import context, propagate
from starlette.authentication import SimpleUser
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ..callers import UNKNOWN, Caller, user_of


class AuthMiddleware:
    def __init__(self, app: ASGIApp, caller: Caller, is_healthy: Callable[[], bool]) -> None:
        self.app, self.caller, self.is_healthy = app, caller, is_healthy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if scope["path"] == "/health":
            health = JSONResponse({"status": "ok"})
            if not self.is_healthy():
                health = JSONResponse({"status": "The task store cannot be written."}, 503)
            return await health(scope, receive, send)

        request = Request(scope)
        if not scope["path"].startswith("/.well-known/"):
            if (user := await user_of(self.caller, request)) is None:
                refusal = JSONResponse({"error": UNKNOWN}, 401, {"WWW-Authenticate": "Bearer"})
                return await refusal(scope, receive, send)
            scope["user"], scope["auth"] = SimpleUser(user), None

        attached = context.attach(propagate.extract(request.headers))
        try:
            return await self.app(scope, receive, send)
        finally:
            context.detach(attached)
