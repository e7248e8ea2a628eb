"""A project that `new` wrote is a task too, whose `team.py` is one row of the comparison."""

import sys
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from strands_team import Conversation, ModelFor, Role, Rule, Send

ROLES = "roles.py"


@dataclass(frozen=True)
class Project:
    folder: Path
    pattern: str
    modules: dict[str, str]
    """What `roles`, `cases`, `team`, `app` and `main` are called in it."""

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
    """A project's folder stands for its cases, and so does its file of roles."""
    project = project_in(Path(path).parent if Path(path).name == ROLES else Path(path))
    return str(project.path("cases")) if project else path


@contextmanager
def beside(folder: Path) -> Iterator[None]:
    """As for a script, a file may import its neighbours."""
    sys.path.insert(0, str(folder))
    before, project = set(sys.modules), project_in(folder)
    try:
        yield
    finally:
        for name in set(project.modules.values() if project else ()) - before:
            sys.modules.pop(name, None)  # Another project has the same names.


def as_build(team: Any) -> Callable[..., Send]:
    """A project's `team`, in the form of a pattern's `build`."""

    def build(
        roles: Sequence[Role],
        model_for: ModelFor,
        instructions: str,
        rules: Sequence[Rule],
        **options: Any,
    ) -> Send:
        return Conversation(
            team, roles, model_for, instructions=instructions, rules=rules, **options
        ).send

    return build
