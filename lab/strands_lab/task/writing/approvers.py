"""Finds users for a project's tests: one whom an `approver` accepts, and some that it refuses."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from strands_team import Role
from strands_team.probing import texts_in

REQUESTER, STRANGER = "requester", "stranger"


@dataclass(frozen=True)
class Answerers:
    allowed: str | None
    """None if no name was found that all the approvers accept."""
    refused: list[str]


def answerers(roles: Sequence[Role], tool: str | None) -> Answerers:
    """With no approver, only the user who asked may answer."""
    approvers = [role.approver for role in roles if role.approver and tool in role.ask_first]
    if not approvers:
        return Answerers(REQUESTER, [STRANGER])
    written = [text for approver in approvers for text in texts_in(approver) if len(text) < 80]
    whole = (name for text in written for name in (f"{text}1", f"user{text}") if not _is_name(text))
    names = list(dict.fromkeys([*whole, *written, REQUESTER, STRANGER]))
    allowed = [name for name in names if name.strip() and all(_accepts(a, name) for a in approvers)]
    refused = [name for name in (REQUESTER, STRANGER) if name not in allowed]
    refused = refused or [name for name in written if name.strip() and name not in allowed][:1]
    return Answerers(next(iter(allowed), None), refused)


def _is_name(text: str) -> bool:
    """Not a prefix such as "mgr-", or an ending such as "@example.com"."""
    return text[:1].isalnum() and text[-1:].isalnum()


def _accepts(approver: Callable[[Any], object], name: str) -> bool:
    with suppress(Exception):
        return bool(approver(name))
    return False
