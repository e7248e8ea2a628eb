"""A2A, version 0.3: the server, and a client for any team's. Extra: `a2a`."""

from .bounds import Bounds
from .client import Remote
from .executor import Result
from .server import Server, app_around
from .specialists import over_a2a

__all__ = ["Bounds", "Remote", "Result", "Server", "app_around", "over_a2a"]
