"""Ways for a server to identify its callers. No server starts without one.

A `Caller` is a function that takes the HTTP request. It returns the user's name, or None to refuse
the request.
"""

import inspect
import ipaddress
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from urllib.parse import urlsplit

from starlette.requests import Request

Caller = Callable[[Request], "str | Awaitable[str | None] | None"]

MAX_BODY = 4_100_000
"""The largest request body, in bytes. It fits the longest text that a conversation accepts."""
UNKNOWN = "The server does not know who you are. Send a valid token."


class Tokens:
    """Identifies a caller by bearer token, from a mapping of each token to its user's name."""

    def __init__(self, users: Mapping[str, str]) -> None:
        if not users or not all(token.strip() for token in users):
            raise ValueError("Tokens needs at least one token, and no token may be empty.")
        # Only hashes are compared, so timing a request reveals nothing about a token.
        self._users = {sha256(token.encode()).digest(): user for token, user in users.items()}

    def __call__(self, request: Request) -> str | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        user = self._users.get(sha256(token.encode()).digest())
        return user if scheme.lower() == "bearer" else None


def anyone_on_loopback(request: Request) -> str | None:
    """Treat everyone on this machine as one user, and refuse all others. Use it only for trials."""
    is_by_proxy = {"forwarded", "x-forwarded-for", "x-real-ip"} & set(request.headers)
    # A browser on this machine also sends requests for any page that it has open.
    page = urlsplit(request.headers.get("origin", "//localhost")).hostname
    hosts = request.client and request.client.host, request.url.hostname, page
    return "" if all(map(_is_loopback, hosts)) and not is_by_proxy else None


def _is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    return False


def checked(caller: Caller | None) -> Caller:
    if not callable(caller):
        raise ValueError(
            "The server needs caller= to identify its users. Pass Tokens({TOKEN: USER}), your own "
            "function of the request, or anyone_on_loopback to try it out. "
            "See strands_team.servers.callers."
        )
    return caller


async def user_of(caller: Caller, request: Request) -> str | None:
    user = caller(request)
    user = await user if inspect.isawaitable(user) else user
    return user if isinstance(user, str) else None
