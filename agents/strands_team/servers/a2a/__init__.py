"""A2A, version 0.3: the server, and a client for any team's. Extra: `a2a`.

server.py        the app and its agent card; auth.py and body.py come first
handler.py       is this message new, a repeat, a retry or an answer?
work.py          runs one message, and streams it
tasks.py         puts an outcome in A2A's terms
task_ids.py      ids with which any worker can find a task's conversation
client.py        calls a service, at the endpoint that cards.py finds
specialists.py   a service as a lead's tool
"""

from .bounds import Bounds
from .client import Remote
from .server import Server, app_around
from .specialists import over_a2a
from .tasks import Result

__all__ = ["Bounds", "Remote", "Result", "Server", "app_around", "over_a2a"]
