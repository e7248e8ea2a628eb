"""Loads a user's file, and finds the line of a mistake in it."""

import ast
import inspect
import re
import sys
import traceback
from collections.abc import Mapping
from contextlib import nullcontext, redirect_stdout
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from strands_scenarios import BadInput

from ...catalog import SCENARIOS
from ...engine import threads
from ...engine.garbage import collect_at_exit
from . import projects
from .facts import Fact

MAX_BYTES = 20_000_000

_SETTINGS = (
    "INSTRUCTIONS",
    "LOOKUPS",
    "EFFECTS",
    "FACTS",
    "KEEP_FROM",
    "RULES",
    "WEIGHTS",
    "WIRINGS",
)
_OLD_PROJECT = (
    "If an earlier release wrote this project, run `new` on your task file, copy roles.py, "
    "cases.py and .state into the new folder, and run `update` there."
)
_IMPORTS = (
    "Import Role, Turn, says and the rules from strands_patterns, and call from strands_testkit."
)


class UserFile:
    """A user's Python file, loaded. `scenario` is its path, or the name of a bundled task."""

    def __init__(self, path: str, scenario: str | None = None) -> None:
        self.path, self.scenario = (path := projects.task_file(path)), scenario or path
        file = Path(path)
        if file.suffix != ".py" or not file.is_file():
            raise BadInput(
                f"--scenario must be {', '.join(SCENARIOS)} or the path of a .py file, not "
                f"{path!r}."
            )
        if file.stat().st_size > MAX_BYTES:
            raise BadInput(
                f"{path} is larger than {MAX_BYTES // 10**6} MB. Move large texts into other files."
            )
        self.source = file.read_bytes()
        folder = file.absolute().parent
        self.project = None if scenario else projects.project_in(folder)
        if self.project and self.project.path("cases") != file.absolute():
            self.project = None
        self.own_row: dict[str, Any] = {}
        """For a project, its own wiring, which replaces that pattern's in a comparison."""
        self.own_sub_agents: list[str] = []
        if not scenario:
            collect_at_exit()
            threads.install()
        module = ModuleType(f"task_{file.stem}")
        module.__file__, sys.modules[module.__name__] = path, module
        try:
            self.tree = ast.parse(self.source, path)
            # Anything that the file prints must stay out of our JSON on stdout.
            with (
                redirect_stdout(sys.stderr),
                nullcontext() if scenario else projects.beside(folder),
            ):
                exec(compile(self.tree, path, "exec"), vars(module))
                if self.project:
                    wiring = projects.own_wiring(self.project)
                    self.own_row = {self.project.pattern: projects.as_build(wiring)}
                    self.own_sub_agents = list(wiring.get("SUB_AGENTS", ()))
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            files = path, str(folder / projects.ROLES), str(folder / "team.py")
            places = [(f.filename, f.lineno) for f in frames if f.filename in files]
            if isinstance(error, SyntaxError) and error.filename in files:
                places.append((error.filename or path, error.lineno))
            path, line = places[-1] if places else (path, None)
            text = error.msg if isinstance(error, SyntaxError) else error
            if isinstance(error, ImportError | NameError) and re.search(
                r"name '(Role|Turn|says|call|From|After|Once|Then|Check|Hide)'", str(error)
            ):
                text = f"{str(error).partition(' (')[0]}. {_IMPORTS}"
            elif isinstance(error, ImportError) and error.name == "strands_team" and self.project:
                text = f"{str(error).partition(' (')[0]}. {_OLD_PROJECT}"
            raise BadInput(
                f"{path}{f', line {line}' if line else ''}: {type(error).__name__}: {text}"
            ) from error
        self.names = vars(module)
        self._refuse_misspelt_settings()
        self.facts = {label: self._fact(label, t) for label, t in self.mapping("FACTS").items()}
        self.keep_from = {
            fact: list(roles) if isinstance(roles, list | tuple | set) else [roles]
            for fact, roles in self.mapping("KEEP_FROM").items()
        }
        for fact in (fact for fact in self.keep_from if fact not in self.facts):
            self.refuse(
                "KEEP_FROM",
                fact,
                f"KEEP_FROM names {fact!r}, which is not in FACTS. {hint(fact, self.facts)}",
            )

    @cached_property
    def _read(self) -> set[str]:
        names = (node for node in ast.walk(self.tree) if isinstance(node, ast.Name))
        return {name.id for name in names if isinstance(name.ctx, ast.Load)}

    def reads(self, name: str) -> bool:
        return name in self._read

    def _refuse_misspelt_settings(self) -> None:
        """Refuse a variable whose name is close to a setting's, unless the file itself uses it."""
        unset = [setting for setting in _SETTINGS if setting not in self.names]
        for name in (name for name in sorted(names_set_by(self.tree)) if not self.reads(name)):
            is_plain = isinstance(self.names.get(name), str | list | tuple | set | dict)
            if is_plain and (close := get_close_matches(name.upper(), unset, 1, 0.85)):
                self.refuse(
                    name,
                    None,
                    f"{name} is not a setting, and the file does not use it. Did you mean "
                    f"{close[0]}?",
                )

    def _fact(self, label: str, given: Any) -> Fact:
        texts = list(given) if isinstance(given, list | tuple) else [given]
        for text in texts or [None]:
            if not (isinstance(getattr(text, "pattern", text), str) and str(text).strip()):
                self.refuse(
                    "FACTS",
                    label,
                    "Each value in FACTS must be a string that is not empty, a list of such "
                    f"strings, or a re.compile(...). Change {label!r}.",
                )
            if isinstance(text, re.Pattern) and text.search(""):
                self.refuse(
                    "FACTS",
                    label,
                    f"The pattern of {label!r} matches any text, even an empty one. Make it more "
                    "specific.",
                )
        return Fact.of(label, texts)

    def mapping(self, name: str, *, required: bool = False) -> Mapping[str, Any]:
        value = self.names.get(name, {})
        if required and not (isinstance(value, Mapping) and value):
            raise BadInput(f"{self.path} needs {name}, a dict with at least one entry.")
        if not isinstance(value, Mapping):
            self.refuse(name, None, f"{name} must be a dict.")
        return {str(key): entry for key, entry in value.items()}

    def refuse(
        self, name: str | None, text: object, message: str, *, after: object = None
    ) -> NoReturn:
        """Raise `BadInput` with the message, and the line number of the mistake.

        The line is the one in the assignment of `name` that has the literal `text`, or else the
        assignment's first. With no `name`, it is the first line with `text` at or below the literal
        `after`.
        """
        assigned = [
            statement for statement in self.tree.body if not name or name in names_set_by(statement)
        ]

        def lines_of(value: object) -> list[int]:
            nodes = (n for s in assigned for n in ast.walk(s) if isinstance(n, ast.Constant))
            return sorted(
                node.lineno for node in nodes if value is not None and node.value == value
            )

        start = next(iter(lines_of(after)), 0)
        lines = [line for line in lines_of(text) if line >= start] or [
            start or s.lineno for s in assigned[-1:]
        ]
        raise BadInput(
            f"{self.path}{f', line {lines[0]}' if lines else ''}: {' '.join(message.split())}"
        )


def names_set_by(statement: ast.AST) -> set[str]:
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def is_plain_function(function: Any, arguments: int) -> bool:
    """Return whether a function is synchronous and takes this many arguments.

    An async function would return a coroutine, which always counts as true.
    """
    try:
        inspect.signature(function).bind(*[None] * arguments)
    except (TypeError, ValueError):
        return False
    return not inspect.iscoroutinefunction(function)


def hint(wrong: str, known: Any) -> str:
    """Return a sentence that suggests the closest known name, or else lists them all."""
    names = list(known)
    close = get_close_matches(str(wrong), names, 1)
    return f"Did you mean {close[0]!r}?" if close else _choices(names)


def _choices(names: list[str]) -> str:
    return f"The choices are: {', '.join(names)}." if names else "There are none to choose from."
