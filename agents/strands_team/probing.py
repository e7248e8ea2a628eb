"""Finds which reports a role's `when` and `each` functions read, by calling them on fake ones."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from inspect import getclosurevars, isfunction
from types import CodeType
from typing import Any

from .roles import Reports, Role

_MAX_TRIES = 200


def reads_of(role: Role, names: Collection[str]) -> list[str]:
    """Return the other roles whose reports this role reads. If unsure, include all its `needs`."""
    read: set[str] = set()
    for function in filter(None, [role.when, role.each]):
        found, is_whole = _read_by(function)
        read |= found if is_whole else {*found, *role.needs}
    return [name for name in names if name != role.name and name in read]


def _read_by(function: Callable[[Any], object]) -> tuple[set[str], bool]:
    """Return the reports that the function reads, and whether that set is sure to be complete.

    `and` and `or` can skip part of a condition, so each report is also tried with each of the
    strings in the function's code.
    """
    written = list(dict.fromkeys(texts_in(function)))
    fillings = ["", "x", *written, " ".join(written)]
    read, is_whole, left = set[str](), True, deque[dict[str, str]]([{}])
    for _ in range(_MAX_TRIES):
        if not left:
            return read, is_whole
        reports = Reports(given := left.popleft())
        try:
            function(reports)
        except Exception:  # It may parse a report, and would have read more after that.
            is_whole = False
        is_whole &= not reports.was_listed
        read.update(reports.read)
        if new := next((name for name in reports.read if name not in given), None):
            left += (given | {new: text} for text in dict.fromkeys(fillings))
    return read, is_whole and not left


def texts_in(function: Any) -> Iterator[str]:
    """Yield the strings in a function's code, and in the variables and functions that it names."""
    left: deque[Any] = deque([function])
    seen = set[int]()
    while left:
        if isinstance(value := left.popleft(), str):
            yield value
        elif isinstance(value, list | tuple | set | frozenset | dict):
            left += sorted(one for one in value if isinstance(one, str))[:20]
        elif isinstance(value, CodeType):
            left += value.co_consts
        elif isfunction(value) and id(value) not in seen and len(seen) < 10:
            seen.add(id(value))
            left.append(value.__code__)
            with suppress(ValueError):  # A variable that it names may not be set yet.
                named = getclosurevars(value)
                left += [*named.nonlocals.values(), *named.globals.values()]
