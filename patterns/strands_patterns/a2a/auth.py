"""What every request passes first: the health route, the bearer token and the caller's trace."""

from collections.abc import Callable, Collection
from hashlib import sha256

from opentelemetry import context, propagate
from starlette.authentication import SimpleUser
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


def _caller(token: str) -> str:
    """Each token is a caller. Only its hash is compared and stored."""
    return sha256(token.encode()).hexdigest()


class AuthMiddleware:
    def __init__(self, app: ASGIApp, tokens: Collection[str], is_well: Callable[[], bool]) -> None:
        self.app, self.callers, self.is_well = app, set(map(_caller, tokens)), is_well

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if scope["path"] == "/health":
            health = JSONResponse({"status": "ok"})
            if not self.is_well():
                health = JSONResponse({"status": "The task store cannot be written."}, 503)
            return await health(scope, receive, send)

        headers = Headers(scope=scope)
        if self.callers and not scope["path"].startswith("/.well-known/"):
            scheme, _, token = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or _caller(token) not in self.callers:
                problem = {"error": "A valid bearer token is required."}
                refusal = JSONResponse(problem, 401, {"WWW-Authenticate": "Bearer"})
                return await refusal(scope, receive, send)
            scope["user"], scope["auth"] = SimpleUser(_caller(token)), None

        attached = context.attach(propagate.extract(headers))  # The stock server ignores it.
        try:
            return await self.app(scope, receive, send)
        finally:
            context.detach(attached)
