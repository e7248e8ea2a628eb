"""A project that `new` wrote is a task too. It has copies of some of this suite's modules."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import strands_scenarios
from strands_scenarios import rules

CASES, ROLES, COPIES = "cases.py", "roles.py", "strands_scenarios"
COPIED = "approval", "conversations", "effects", "messages", "task", "teamwork"


def is_project(folder: Path) -> bool:
    return (folder / COPIES / "conversations.py").is_file() and (folder / "tests").is_dir()


def task_file(path: str) -> str:
    """A project's folder stands for its cases, and so does its file of roles."""
    folder = Path(path).parent if Path(path).name == ROLES else Path(path)
    return str(folder / CASES) if is_project(folder) else path


@contextmanager
def beside(folder: Path) -> Iterator[None]:
    """As for a script, a file may import its neighbours."""
    sys.path.insert(0, str(folder))
    if not is_project(folder):
        yield
        return
    before = set(sys.modules)
    if "class Guard(" in _text(folder / "rules.py"):
        sys.modules.setdefault("rules", rules)  # The lab knows a rule by its class.
    try:
        yield
    finally:
        # A worker process starts with this path, and must find the suite before the copies.
        sys.path.append(sys.path.pop(sys.path.index(str(folder))))
        for name in {"rules", "roles", "team"} - before:
            sys.modules.pop(name, None)


def caveats(folder: Path) -> list[str]:
    if not is_project(folder):
        return []
    names, ours = [f"{name}.py" for name in COPIED], Path(strands_scenarios.__file__).parent
    copies = {folder / COPIES / name: ours / name for name in names}
    if "class Guard(" in _text(folder / "rules.py"):
        copies[folder / "rules.py"] = ours / "rules.py"
    return [
        f"Your {copy.name} differs from this suite's, which ran instead. Only pytest runs yours."
        for copy, original in copies.items()
        if _text(copy) != _text(original)
    ]


def _text(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""
