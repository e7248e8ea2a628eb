"""Finds users for a project's tests: one whom an `approver` accepts, and some that it refuses."""

import ast
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from strands_team import Role
from strands_team.probing import texts_in

REQUESTER, STRANGER = "requester", "stranger"


@dataclass(frozen=True)
class ApprovalUsers:
    allowed: str | None
    """None if no name was found that all the approvers accept."""
    refused: list[str]


def approval_users(roles: Sequence[Role], tool: str | None) -> ApprovalUsers:
    """Return users who may and may not approve a tool. With no approver, only the requester may."""
    approvers = [role.approver for role in roles if role.approver and tool in role.ask_first]
    if not approvers:
        return ApprovalUsers(REQUESTER, [STRANGER])
    written = [text for approver in approvers for text in texts_in(approver) if len(text) < 80]
    whole = (name for text in written for name in (f"{text}1", f"user{text}") if not _is_name(text))
    names = list(dict.fromkeys([*whole, *written, REQUESTER, STRANGER]))
    allowed = [name for name in names if name.strip() and all(_accepts(a, name) for a in approvers)]
    refused = [name for name in (REQUESTER, STRANGER) if name not in allowed]
    refused = refused or [name for name in written if name.strip() and name not in allowed][:1]
    return ApprovalUsers(next(iter(allowed), None), refused)


def _is_name(text: str) -> bool:
    """Return whether a text is a whole name, not a prefix ("mgr-") or a suffix ("@example.com")."""
    return text[:1].isalnum() and text[-1:].isalnum()


def _accepts(approver: Callable[[Any], object], name: str) -> bool:
    with suppress(Exception):
        return bool(approver(name))
    return False


def no_longer_refused(old_tests: str, new_tests: str) -> Iterator[str]:
    """Yield a sentence for each user whom the old tests refused and the new tests do not."""
    now = _refused_in(new_tests)
    for test, names in _refused_in(old_tests).items():
        for name in sorted(names - now.get(test, names)):
            yield f"{test}: the user {name!r} may now answer an approval"


def _refused_in(tests: str) -> dict[str, Counter[str]]:
    found: dict[str, Counter[str]] = {}
    with suppress(SyntaxError, ValueError):
        for test in (node for node in ast.parse(tests).body if isinstance(node, ast.FunctionDef)):
            given = (node for node in ast.walk(test) if isinstance(node, ast.keyword))
            lists = (ast.literal_eval(node.value) for node in given if node.arg == "not_by")
            found[test.name] = Counter(name for names in lists for name in names)
    return found
