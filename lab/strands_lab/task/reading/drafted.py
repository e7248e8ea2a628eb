"""What each role was shown in the real runs that a task file was drafted from."""

from contextlib import suppress
from dataclasses import dataclass, field

from .user_file import UserFile


@dataclass
class RecordedRole:
    told: list[str] = field(default_factory=list)
    """The role's prompts and messages, and its results from tools that others called too."""
    called: set[str] = field(default_factory=set)
    """The tools that only this role called."""
    starts_afresh: bool = False
    """Whether the role was given further work without the history of its earlier work."""


def recorded_roles(file: UserFile) -> dict[str, RecordedRole]:
    """Return the record of each role.

    A malformed AS_IT_RAN is reported by `as_it_ran`, not here.
    """
    roles: dict[str, RecordedRole] = {}
    with suppress(LookupError, TypeError, AttributeError):
        for case in file.mapping("AS_IT_RAN").values():
            for name, agent in case["agents"].items():
                role = roles.setdefault(name, RecordedRole())
                role.told += map(str, agent["told"])
                role.called.update(agent.get("called", ()))
                role.starts_afresh |= bool(agent.get("starts_afresh"))
    return roles
