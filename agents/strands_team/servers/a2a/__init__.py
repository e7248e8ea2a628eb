"""A server for version 0.3 of the A2A protocol, and a client for any A2A service.

These need the `a2a` extra.

    server.py        the app and its agent card
    auth.py          identifies the caller of each request
    body.py          reads and validates each request's body
    handler.py       decides whether a message is new, a repeat, a retry or an answer
    work.py          runs one message, and streams its progress
    tasks.py         converts an outcome to an A2A task
    task_ids.py      ids from which any worker can find a task's conversation
    client.py        calls a service, at the endpoint that cards.py finds
    specialists.py   turns a service into a tool for a lead agent
"""

from .bounds import Bounds
from .client import Remote
from .server import Server, app_around
from .specialists import over_a2a
from .tasks import Result

__all__ = ["Bounds", "Remote", "Result", "Server", "app_around", "over_a2a"]
