"""Reports which role's `when` or `each` function failed, as the command shows no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

from strands_team import Role


@contextmanager
def naming_the_role(role: Role, option: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        hint = "Check that it copes with a role that has not run yet, whose report is empty."
        raise RuntimeError(f"The {role.name}'s `{option}` failed: {error!r}. {hint}") from error
