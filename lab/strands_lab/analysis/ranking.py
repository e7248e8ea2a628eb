"""Which figures count as equal, and which pattern then comes first."""

from collections.abc import Mapping

from ..catalog import PATTERNS

TIE = 0.05


def is_tie(one: float, other: float, within: float = TIE) -> bool:
    return max(one, other) <= min(one, other) * (1 + within)


def leaders(values: Mapping[str, float], within: float = TIE) -> list[str]:
    """Return the patterns that tie with the lowest value, simplest first."""
    order = [*PATTERNS, *values]
    tied = [name for name, value in values.items() if is_tie(value, min(values.values()), within)]
    return sorted(tied, key=order.index)


def ranked(values: Mapping[str, float]) -> list[str]:
    left, order = dict(values), []
    while left:
        order.append(first := leaders(left)[0])
        del left[first]
    return order


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def against(value: float, base: float) -> str:
    """Say how much more or less `value` is than `base`, as in "31% more"."""
    ratio = value / base if base else 1
    if ratio >= 2:
        return f"{ratio:,.1f} times as much"
    return f"{abs(ratio - 1):.0%} {'more' if ratio >= 1 else 'less'}"
