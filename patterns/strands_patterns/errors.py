"""Says whose function failed, since the lab shows no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

from strands_team import Role


@contextmanager
def naming_the_role(role: Role, option: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        hint = 'A role that has not reported yet gives "".'
        raise RuntimeError(f"The {role.name}'s `{option}` failed: {error!r}. {hint}") from error
