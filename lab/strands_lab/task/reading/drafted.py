"""What the real runs behind a draft show of each role."""

from contextlib import suppress

from .user_file import UserFile


def told_in(file: UserFile) -> dict[str, list[str]]:
    """An AS_IT_RAN of another shape is refused where its figures are read."""
    told: dict[str, list[str]] = {}
    with suppress(LookupError, TypeError, AttributeError):
        for case in file.mapping("AS_IT_RAN").values():
            for role, agent in case["agents"].items():
                told.setdefault(role, []).extend(map(str, agent["told"]))
    return told
