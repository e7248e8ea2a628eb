"""Splits a task file into the app's code and the examples' code, without changing any statement."""

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.util import decode_source
from typing import Any

import strands_testkit
from strands_scenarios import BadInput
from strands_scenarios.task import Turn, says

from ..reading.user_file import UserFile, names_set_by

SETTINGS = {"INSTRUCTIONS": '""', "EFFECTS": "[]", "RULES": "[]"}
"""The settings that an app imports besides ROLES, each with the source of its default."""
_OF_THE_CASES = {"CASES", "WEIGHTS", "WIRINGS", "AS_IT_RAN", "AS_IT_RAN_FINDINGS"}
_OF_EITHER = {"FACTS", "KEEP_FROM", "AT_ONCE", "LOOKUPS"}
_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp


@dataclass(frozen=True)
class Split:
    roles: str
    cases: str
    case_imports: str
    from_roles: list[str]
    """The names that the cases take from the roles' file."""


def split(file: UserFile) -> Split:
    body = file.tree.body
    imports = [s for s in body if isinstance(s, ast.Import | ast.ImportFrom)]
    rest = [statement for statement in body if statement not in imports]
    moved = _of_the_cases(rest, file.names)
    kept = {"ROLES", *SETTINGS}
    if stuck := kept & _all([*map(_binds, moved), *map(_changes, moved)]):
        raise BadInput(
            f"{file.path}: {min(stuck)} depends on the cases or on the test kit, which the app "
            "will not have. Define it without them."
        )
    while more := _only_for(moved, [s for s in rest if s not in moved], kept):
        moved += more
    in_cases = _all(map(_reads, moved))
    in_roles = kept | _all(_reads(statement) for statement in rest if statement not in moved)
    copied = [s for s in imports if _binds(s) & (in_cases | _OF_THE_CASES) or _is_the_kit(s)]
    moved += [s for s in copied if not _binds(s) & in_roles and _binds(s) != {"*"}]
    moved += [s for s in copied if _is_the_kit(s) and _binds(s) == {"*"}]
    texts = _texts(file)
    lacking = [f"{name} = {none}\n" for name, none in SETTINGS.items() if name not in file.names]
    wanted = (in_cases | _OF_EITHER | _OF_THE_CASES) & file.names.keys() - {"__file__", "__name__"}
    wanted -= _all(map(_binds, [*moved, *copied]))
    if any(_is_the_kit(s) and _binds(s) == {"*"} for s in imports):
        wanted -= set(strands_testkit.__all__)
    roles = "".join(texts[s] for s in body if s not in moved).strip("\n")
    return Split(
        roles="".join([roles, "\n", *lacking]),
        cases="".join(texts[s] for s in rest if s in moved).strip("\n"),
        case_imports="".join(texts[statement].lstrip("\n") for statement in copied),
        from_roles=sorted(wanted | kept),
    )


def _of_the_cases(statements: list[ast.stmt], names: Mapping[str, Any]) -> list[ast.stmt]:
    """Return the statements that use Turn, says or the test kit, directly or indirectly."""
    tainted = _OF_THE_CASES | {
        name
        for name, value in names.items()
        if value is Turn or value is says or _home(value).startswith("strands_testkit")
    }
    moved: list[ast.stmt] = [
        s for s in statements if isinstance(s, ast.If) and "__name__" in _reads(s.test)
    ]
    while more := [
        s
        for s in statements
        if s not in moved and (_binds(s) & _OF_THE_CASES or (_reads(s) - _binds(s)) & tainted)
    ]:
        moved += more
        tainted |= _all(map(_binds, more))
    return moved


def _only_for(moved: list[ast.stmt], others: list[ast.stmt], kept: set[str]) -> list[ast.stmt]:
    """Return the assignments that only the cases read, such as the text of a sample letter."""
    theirs, ours = _all(map(_reads, moved)) | _OF_EITHER, kept | _all(map(_reads, others))
    assignments = (s for s in others if isinstance(s, ast.Assign) and _binds(s))
    return [s for s in assignments if _binds(s) <= theirs - ours]


def _texts(file: UserFile) -> dict[ast.stmt, str]:
    """Return each statement's source, with the comments and blank lines above it."""
    lines, texts, start = decode_source(file.source).split("\n"), {}, 0
    for statement in file.tree.body:
        end = statement.end_lineno or statement.lineno
        text = "\n".join(lines[start:end]) + "\n"
        shares_a_line = sum(s.lineno <= end <= (s.end_lineno or 0) for s in file.tree.body) > 1
        own = ast.get_source_segment("\n".join(lines), statement)
        texts[statement], start = (
            f"{own}\n" if shares_a_line or start >= statement.lineno else text,
            end,
        )
    return texts


def _home(value: Any) -> str:
    is_module = type(value) is type(ast)
    return str(getattr(value, "__name__" if is_module else "__module__", ""))


def _is_the_kit(statement: ast.Import | ast.ImportFrom) -> bool:
    return str(getattr(statement, "module", statement.names[0].name)).startswith("strands_testkit")


def _reads(node: ast.AST) -> set[str]:
    """Return the module-level names that a node reads, leaving out its local variables."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    found = _all(map(_reads, ast.iter_child_nodes(node)))
    if isinstance(node, (*_DEFINITIONS, ast.Lambda, *_COMPREHENSIONS)):
        inner = list(ast.walk(node))
        outer = {name for n in inner if isinstance(n, ast.Global) for name in n.names}
        local = names_set_by(node) | {n.arg for n in inner if isinstance(n, ast.arg)}
        return found - (local - outer)
    return found


def _binds(node: ast.AST) -> set[str]:
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.alias):
        return {(node.asname or node.name).partition(".")[0]}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    is_a_scope = isinstance(node, (ast.Lambda, *_COMPREHENSIONS))
    return set() if is_a_scope else _all(map(_binds, ast.iter_child_nodes(node)))


def _changes(statement: ast.stmt) -> set[str]:
    """Return the names changed in place, as by `RULES.append(...)` or `ROLES[0].needs = ...`."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(target))) | ast.Assign([target]):
            return _reads(target)
    return set()


def _all(sets: Iterable[set[str]]) -> set[str]:
    return set().union(*sets)
