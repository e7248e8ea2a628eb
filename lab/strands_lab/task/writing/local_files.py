"""Finds the local files that a task's code imports or names, and the packages that they need."""

import ast
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib.metadata import distribution, packages_distributions
from pathlib import Path

from strands_scenarios import BadInput

_OURS = {
    "strands_lab",
    "strands_patterns",
    "strands_scenarios",
    "strands_team",
    "strands_testkit",
    "strands",
}
_OF_THE_SUITE = rb"from strands_(patterns|scenarios)"


class LocalFiles:
    def __init__(
        self, source: str, task_file: Path, change: Callable[[bytes], str] | None = None
    ) -> None:
        """Find the files. `change` rewrites each Python file that imports from the samples."""
        self._change = change
        self.folder, self._task = task_file.absolute().parent, task_file.name
        self.files: dict[Path, bytes] = {}
        self.modules: set[str] = set()
        """The full names of the imported modules that are not local files."""
        self._follow(ast.parse(source))

    def requirements(self) -> list[str]:
        """Return a requirement for each package, at the installed version or later."""
        ours = _OURS | sys.stdlib_module_names
        others = (module for module in self.modules if module.partition(".")[0] not in ours)
        found = map(distribution, {name for module in others for name in _providers(module)})
        return sorted(f"{one.name}>={one.version.partition('+')[0]}" for one in found)

    def _follow(self, tree: ast.AST) -> None:
        texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        paths = [Path(text) for text in texts if isinstance(text, str) and _is_plain_path(text)]
        for module in _imported(tree):
            top = self.folder / module.partition(".")[0]
            if f"{top.name}.py" == self._task:
                raise BadInput(
                    f"The tools import {top.name}, which becomes roles.py in the new project. "
                    "Move the code that they import into a separate file."
                )
            if top.name not in _OURS and (
                top.with_suffix(".py").is_file() or any(top.rglob("*.py"))
            ):
                inside = filter(_is_worth_copying, top.rglob("*"))
                paths += [Path(f"{top.name}.py"), *(f.relative_to(self.folder) for f in inside)]
            else:
                self.modules.add(module)
        for path in paths:
            if (
                path not in self.files
                and (self.folder / path).is_file()
                and path != Path(self._task)
            ):
                self.files[path] = (self.folder / path).read_bytes()
                if path.suffix == ".py":
                    if self._change and re.search(_OF_THE_SUITE, self.files[path]):
                        self.files[path] = self._change(self.files[path]).encode()
                    self._follow(ast.parse(self.files[path]))


def _providers(module: str) -> list[str]:
    """Return the packages that provide a module.

    Several may share a top-level name such as `google`, so their file lists decide.
    """
    names = sorted(set(_installed().get(module.partition(".")[0], ())))
    if len(names) < 2:
        return names
    parts = module.split(".")
    for path in ("/".join(parts[:end]) for end in range(len(parts), 1, -1)):
        starts = f"{path}/", f"{path}."
        if found := [
            name
            for name in names
            if any(file.as_posix().startswith(starts) for file in distribution(name).files or ())
        ]:
            return found
    return names[:1] if len(parts) == 1 else []


_installed = cache(packages_distributions)


def _imported(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _is_plain_path(text: str) -> bool:
    """Return whether a string could be a path to copy. Hidden files like .env may hold keys."""
    parts = text.split("/")
    is_plain = len(text) < 200 and text.isprintable()
    return is_plain and all(part and not part.startswith(".") for part in parts)


def _is_worth_copying(file: Path) -> bool:
    return file.is_file() and "__pycache__" not in file.parts and not file.name.startswith(".")
