"""Detects misspelt names in rules and in `effects=`, which would otherwise protect nothing."""

import re
import warnings
from collections.abc import Collection, Sequence
from typing import Any

from ..schemas import fields_of
from .kinds import Rule


def check_rules(rules: Sequence[Rule], agent: Any) -> None:
    """Raise for a rule's unknown argument, and warn if a rule's tool looks misspelt.

    A tool that this agent lacks may be another agent's, so only a near miss gets a warning.
    """
    tools = agent.tool_registry.registry
    for rule in rules:
        if rule.tool in tools:
            takes = fields_of(tools[rule.tool])
            for name in {*getattr(rule, "arguments", ()), *getattr(rule, "per", ())} - takes.keys():
                raise ValueError(
                    f"A rule names the argument {name!r}, which {rule.tool} does not take. "
                    f"Its arguments are: {', '.join(takes) or 'none'}."
                )
            continue
        for name in tools.keys() - {other.tool for other in rules}:
            if _is_a_typo(rule.tool, name):
                warnings.warn(
                    f"A rule is for the tool {rule.tool}, which the agent {agent.name!r} does not "
                    f"have. Did you mean {name}?",
                    stacklevel=1,
                )


def check_effects(names: Collection[str], tools: Collection[str]) -> None:
    """Raise if a name matches no tool, but nearly matches a tool that is not listed."""
    for name in sorted(name for name in names if name not in tools):
        for tool in sorted(tool for tool in tools if tool not in names):
            shorter, longer = sorted([_words(name), _words(tool)], key=len)
            if _is_a_typo("".join(shorter), "".join(longer)) or longer[: len(shorter)] == shorter:
                raise ValueError(
                    f"No tool is called {name!r}, which is listed as an effect. Did you mean "
                    f"{tool!r}? If the name is right, list the tool itself instead of its name."
                )


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+", name)]


def _is_a_typo(one: str, other: str) -> bool:
    """Return whether they differ by at most one letter, or by two letters that are swapped."""
    while one[:1] == other[:1] != "":
        one, other = one[1:], other[1:]
    while one[-1:] == other[-1:] != "":
        one, other = one[:-1], other[:-1]
    return max(len(one), len(other)) <= 1 or (len(one) == 2 and one == other[::-1])
