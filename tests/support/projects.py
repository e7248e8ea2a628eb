"""A project's team.py, with no project around it."""

import sys
from types import SimpleNamespace

from strands_lab.task.writing.wirings import team_file


def generated(pattern, roles, shape, instructions=""):
    """Return the names that the file defines."""
    names, declared = {"__name__": "team"}, SimpleNamespace(ROLES=roles, INSTRUCTIONS=instructions)
    sys.modules["roles"], earlier = declared, sys.modules.get("roles")
    try:
        exec(team_file(pattern, roles, shape), names)
    finally:
        sys.modules.pop("roles")
        sys.modules.update({"roles": earlier} if earlier else {})
    return names
