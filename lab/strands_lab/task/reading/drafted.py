"""What the real runs behind a draft show of each role."""

from contextlib import suppress
from dataclasses import dataclass, field

from .user_file import UserFile


@dataclass
class Drafted:
    told: list[str] = field(default_factory=list)
    """Its prompts, its messages, and the results of tools that other agents called too."""
    called: set[str] = field(default_factory=set)
    """The tools that only it called."""
    starts_afresh: bool = False
    """It was given work more than once, and without the history of its earlier work."""


def drafted_in(file: UserFile) -> dict[str, Drafted]:
    """An AS_IT_RAN of another shape is refused where its figures are read."""
    roles: dict[str, Drafted] = {}
    with suppress(LookupError, TypeError, AttributeError):
        for case in file.mapping("AS_IT_RAN").values():
            for name, agent in case["agents"].items():
                role = roles.setdefault(name, Drafted())
                role.told += map(str, agent["told"])
                role.called.update(agent.get("called", ()))
                role.starts_afresh |= bool(agent.get("starts_afresh"))
    return roles
