"""Loads a project that `new` wrote as a task. Its `team.py` becomes one row of the comparison."""

import sys
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from strands_team import Conversation, ModelFor, Role, Rule, Send

ROLES = "roles.py"


@dataclass(frozen=True)
class Project:
    folder: Path
    pattern: str
    modules: dict[str, str]
    """The project's own names for the modules `roles`, `cases`, `team`, `app` and `main`."""

    def path(self, module: str) -> Path:
        return self.folder / f"{self.modules[module]}.py"


def project_in(folder: Path) -> Project | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        text = (folder / "pyproject.toml").read_text("utf-8-sig")
        own = tomllib.loads(text)["tool"]["strands-patterns"]
        names = {name: name for name in ("roles", "cases", "team", "app", "main")}
        return Project(folder, own["pattern"], names | own.get("modules", {}))
    return None


def task_file(path: str) -> str:
    """Return the file to load. For a project's folder or its roles.py, that is the cases file."""
    project = project_in(Path(path).parent if Path(path).name == ROLES else Path(path))
    return str(project.path("cases")) if project else path


@contextmanager
def beside(folder: Path) -> Iterator[None]:
    """Let a file import the modules in its own folder, as a script can."""
    sys.path.insert(0, str(folder))
    before, project = set(sys.modules), project_in(folder)
    try:
        yield
    finally:
        for name in set(project.modules.values() if project else ()) - before:
            sys.modules.pop(name, None)  # The next project may use the same module names.


def own_wiring(project: Project) -> dict[str, Any]:
    """Return the names that a project's `team.py` defines. Call it inside `beside`."""
    # An example's approvals always come from an allowed user. The cases keep the original roles.
    declared: Any = import_module(project.modules["roles"])
    declared.ROLES = [copy(role) for role in declared.ROLES]
    for role in declared.ROLES:
        role.approver = None
    names: dict[str, Any] = {"__name__": project.modules["team"], "__file__": project.path("team")}
    exec(compile(project.path("team").read_bytes(), project.path("team"), "exec"), names)
    return names


def as_build(names: Mapping[str, Any]) -> Callable[..., Send]:
    """Put the team that a `team.py` defines in a `Conversation`, as the project's app does."""
    team, checkers = names["team"], names.get("CHECKERS")
    sub_agents = list(names.get("SUB_AGENTS", ()))

    def build(
        roles: Sequence[Role], model_for: ModelFor, rules: Sequence[Rule], **options: Any
    ) -> Send:
        return Conversation(
            team, roles, model_for, rules=rules, checkers=checkers, sub_agents=sub_agents, **options
        ).send

    return build
