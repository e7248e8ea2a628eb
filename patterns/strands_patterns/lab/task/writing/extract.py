"""Takes the tools and options out of a task file, as source that stands without it."""

import ast
import sys
from collections.abc import Iterable, Iterator
from importlib.metadata import packages_distributions
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from strands_scenarios import BadInput
from strands_scenarios.task import Role

from ..reading.user_file import UserFile, names_set_by

_SUITE = {"strands_patterns", "strands_scenarios", "strands_testkit"}
RULE_KINDS = "After", "Check", "From", "Hide", "Once"
_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


class Extract:
    def __init__(self, file: UserFile) -> None:
        self.file, self.folder = file, Path(file.path).absolute().parent
        self.wanted: set[str] = set()
        """The file's names that the expressions use."""

    def expression(self, role: Role, option: str, value: Any) -> str:
        """Python for a role's tools, or for one of its options."""
        text = self._by_name(value) or self._as_written(role.name, option)
        if not text:
            fix = "Give each a name of its own at the top level of the file."
            raise BadInput(
                f"{self.file.path}: `new` cannot copy the {option} of {role.name}. {fix}"
            )
        self.wanted |= _names_in(ast.parse(text)) & set(self.file.names)
        return text

    def rules(self) -> str:
        """Python for the file's RULES."""
        setting, *more = (s for s in self.file.tree.body if "RULES" in _names_in(s))
        if more or not isinstance(setting, ast.Assign | ast.AnnAssign) or not setting.value:
            raise BadInput(
                f"{self.file.path}: `new` can copy RULES only if it is set in one place."
            )
        self.wanted |= _names_in(setting.value) & set(self.file.names) - set(RULE_KINDS)
        return ast.get_source_segment(decode_source(self.file.source), setting.value) or "[]"

    def source(self) -> str:
        """The statements that the expressions need, with their comments, in their order."""
        lines = decode_source(self.file.source).split("\n")
        parts, last = [], None
        for statement in self._kept():
            start = (
                min(node.lineno for node in [statement, *getattr(statement, "decorator_list", ())])
                - 1
            )
            while start and lines[start - 1].startswith("#"):
                start -= 1
            is_apart = any(isinstance(s, _DEFINITIONS) for s in (statement, last))
            gap = "\n\n" if is_apart else "\n" if start and not lines[start - 1].strip() else ""
            parts.append((gap if last else "") + "\n".join(lines[start : statement.end_lineno]))
            last = statement
        return "\n".join(parts) + "\n"

    def neighbours(self) -> tuple[dict[Path, bytes], set[str]]:
        """The files beside the task's that its tools import or name, and the packages they need."""
        files: dict[Path, bytes] = {}
        packages: set[str] = set()
        pending = [ast.parse(self.source())]
        while pending:
            tree = pending.pop()
            texts = (
                n.value
                for n in ast.walk(tree)
                if isinstance(n, ast.Constant) and isinstance(n.value, str)
            )
            names = [name for name in texts if _is_plain_path(name)]
            for module in _imported(tree):
                if module in _SUITE or module == Path(self.file.path).stem:
                    raise BadInput(
                        f"The tools import {module}, which the new project will not have. "
                        "Move what they need into their own file."
                    )
                is_near = (self.folder / f"{module}.py").is_file() or any(
                    (self.folder / module).glob("*.py")
                )
                packages |= set() if is_near or module in sys.stdlib_module_names else {module}
                names += (
                    [
                        f"{module}.py",
                        *(
                            str(f.relative_to(self.folder))
                            for f in (self.folder / module).rglob("*")
                            if _is_worth_copying(f)
                        ),
                    ]
                    if is_near
                    else []
                )
            for path in map(Path, names):
                if (
                    path not in files
                    and (self.folder / path).is_file()
                    and path.name != Path(self.file.path).name
                ):
                    files[path] = (self.folder / path).read_bytes()
                    pending += [ast.parse(files[path])] if path.suffix == ".py" else []
        known = packages_distributions()
        return files, {known[module][0] for module in packages if module in known}

    def _kept(self) -> list[ast.stmt]:
        body = [
            s
            for s in self.file.tree.body
            if "__name__" not in _names_in(s) or (_binds(s) and not isinstance(s, ast.If))
        ]
        of_the_task = {name for s in body if set(_imported(s)) & _SUITE for name in _binds(s)}
        for statement in body:
            if not isinstance(statement, _DEFINITIONS) and _names_in(statement) & of_the_task:
                of_the_task |= _binds(statement)
        needed, kept = set(self.wanted), set[ast.stmt]()
        while True:
            # A statement that binds nothing is there for its effect, as `client.start()` is.
            more = {
                s
                for s in body
                if s not in kept
                and (
                    _binds(s) & needed
                    or (not _binds(s) and _names_in(s) and not _names_in(s) & of_the_task)
                    or getattr(s, "module", "") == "__future__"
                )
            }
            if not more:
                return [statement for statement in body if statement in kept]
            kept |= more
            needed |= {name for statement in more for name in _names_in(statement)}

    def _by_name(self, value: Any) -> str | None:
        if isinstance(value, list):
            parts = [self._by_name(item) for item in value]
            return None if None in parts else f"[{', '.join(filter(None, parts))}]"
        if value is None or type(value) in (str, int, float, bool):
            return repr(value)
        return next((name for name, known in self.file.names.items() if known is value), None)

    def _as_written(self, role: str, option: str) -> str | None:
        for node in ast.walk(self.file.tree):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("Role"):
                given = dict(zip(("name", "prompt", "tools", "needs"), node.args, strict=False))
                given |= {keyword.arg or "": keyword.value for keyword in node.keywords}
                if getattr(given.get("name"), "value", None) == role and option in given:
                    return ast.unparse(given[option])
        return None


def _names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _binds(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    aliases = (node for node in ast.walk(statement) if isinstance(node, ast.alias))
    return names_set_by(statement) | {
        (alias.asname or alias.name).partition(".")[0] for alias in aliases
    }


def _imported(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        names: Iterable[str] = ()
        if isinstance(node, ast.Import):
            names = (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names = [node.module]
        yield from (name.partition(".")[0] for name in names)


def _is_plain_path(text: str) -> bool:
    """Not a hidden file, such as .env, which may hold keys and should not be spread."""
    parts = text.split("/")
    return (
        len(text) < 200
        and text.isprintable()
        and all(part and not part.startswith(".") for part in parts)
    )


def _is_worth_copying(file: Path) -> bool:
    return file.is_file() and "__pycache__" not in file.parts and not file.name.startswith(".")
