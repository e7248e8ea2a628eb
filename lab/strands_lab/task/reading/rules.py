"""Reads a file's RULES, and finds each mistake in them before anything runs."""

from collections.abc import Iterator, Mapping
from typing import Any

from strands_team import After, Check, From, Hide, Once, Rule, Then
from strands_team.rules.kinds import TOOLS
from strands_team.rules.ledger import USER
from strands_testkit.model.schemas import schema_of

from .user_file import UserFile, hint, is_plain_function


def rules_in(file: UserFile, tools: Mapping[str, Any]) -> list[Rule]:
    given = file.names.get("RULES", [])
    rules = list(given) if isinstance(given, list | tuple) else [given]
    if not any(isinstance(rule, Rule) for rule in rules) and file.reads("RULES"):
        return []  # The file uses the name for something else, such as a part of a prompt.
    for rule in rules:
        for text, problem in _problems(rule, tools):
            file.refuse("RULES", text, problem)
    return rules


def _problems(rule: Any, tools: Mapping[str, Any]) -> Iterator[tuple[object, str]]:
    if not isinstance(rule, Rule):
        yield rule, "RULES must be a list of rules: From, After, Once, Then, Check or Hide."
    kind = type(rule).__name__
    if isinstance(rule, Hide):
        if any(pattern.search("") for pattern in rule.patterns):
            yield (
                None,
                "A Hide rule matches any text, even an empty one. Make its pattern more specific.",
            )
        return
    for name in (rule.tool, *rule.wants()):
        if name not in (*tools, TOOLS) and not (name == USER and isinstance(rule, Then)):
            yield name, f"{kind} names {name!r}, but no role has that tool. {hint(name, tools)}"
    if isinstance(rule, Then):
        if not rule.one_of or rule.tool in rule.one_of:
            yield (
                rule.tool,
                "Give Then one or more other tools. One of them must then be called after "
                f"{rule.tool}.",
            )
        return
    takes = schema_of(tools[rule.tool].tool_spec).get("properties", {})
    named = rule.arguments if isinstance(rule, From) else rule.per if isinstance(rule, Once) else ()
    for name in (name for name in named if not isinstance(name, str) or name not in takes):
        yield name, f"{kind} names {name!r}, which {rule.tool} does not take. {hint(name, takes)}"
    if isinstance(rule, From) and not named:
        yield rule.tool, f"Give From the arguments to check. {rule.tool} takes: {', '.join(takes)}."
    if isinstance(rule, After) and (not rule.tools or rule.tool in rule.tools):
        yield rule.tool, f"Give After one or more other tools, which must run before {rule.tool}."
    if isinstance(rule, Check) and not is_plain_function(rule.function, 2):
        yield rule.tool, "Give Check a synchronous function: lambda arguments, ledger: ..."
