"""The project that `new` writes: the user's statements, our files as they are, and tests."""

import io
import os
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files as files_in
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from jinja2 import Environment, PackageLoader, StrictUndefined

import strands_testkit
from strands_scenarios import BadInput
from strands_scenarios.rules import Rule

from ..reading.projects import COPIED, COPIES
from ..reading.user_file import UserFile
from .case_tests import Case, case_tests
from .neighbours import Neighbours
from .rule_tests import rule_tests
from .split import split

_OURS, _RECIPES = "strands_patterns", ("__init__", "a2a", "ag_ui", "agentcore")
_MODULES = "roles", "cases", "team", "rules", "app", "main"
_SECONDS = 600


@dataclass(frozen=True)
class Project:
    files: dict[Path, bytes]
    untested: list[str]
    """The tests of rules that are left for the user to write."""


def project_of(
    file: UserFile, pattern: str, rules: Sequence[Rule], cases: Sequence[Case]
) -> Project:
    parts, task = split(file), Path(file.path)
    for_the_app = Neighbours(parts.roles, task)
    if any(module.startswith("strands_testkit") for module in for_the_app.modules):
        raise BadInput(
            f"{file.path}: the roles or their tools import the test kit, which an app does not "
            "have. Keep the cases in the task file, or in a file that the roles do not import."
        )
    files = for_the_app.files | Neighbours(parts.case_imports + parts.cases, task).files
    taken = {path.parts[0].removesuffix(".py") for path in files}
    modules = {name: _free(name, taken) for name in _MODULES}

    results: dict[str, str] = {}
    written = {"tests/test_cases.py": case_tests(cases, results)}
    of_rules, untested = rule_tests(rules, [case.example for case in cases], results)
    written |= {"tests/test_rules.py": of_rules} if rules else {}
    written |= {f"tests/results/{name}": text for name, text in results.items()}
    written[f"{modules['roles']}.py"] = parts.roles
    values = {"pattern": pattern, "modules": modules, "parts": parts}
    values |= {"packages": for_the_app.requirements(), "has_wirings": "WIRINGS" in file.names}
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    for name, template in {
        **{f"{modules[name]}.py": f"{name}.py" for name in ("cases", "app", "main")},
        **{name: name for name in ("pyproject.toml", "README.md")},
        f"{COPIES}/__init__.py": "copies.py",
        f"{COPIES}/rules.py": "rules.py",
        "tests/conftest.py": "conftest.py",
        ".github/workflows/tests.yml": "tests.yml",
        ".gitignore": "gitignore",
    }.items():
        written[name] = environment.get_template(f"{template}.jinja").render(values)

    copied = {
        f"{modules['team']}.py": f"{_OURS}/{pattern.replace('-', '_')}/team.py",
        f"{modules['rules']}.py": f"{COPIES}/rules.py",
    }
    names = [f"{COPIES}/{name}.py" for name in COPIED]
    names += [f"{_OURS}/__init__.py", *(f"{_OURS}/recipes/{name}.py" for name in _RECIPES)]
    for name, original in (copied | {name: name for name in names}).items():
        package, _, path = original.partition("/")
        files[Path(name)] = files_in(package).joinpath(path).read_bytes()
    files[Path("tests/strands_testkit.zip")] = _kit()
    files |= {Path(name): text.encode(errors="replace") for name, text in written.items()}
    return Project(files | _baselines(files), untested)


def _free(name: str, taken: set[str]) -> str:
    return next(free for n in count() if (free := "my_" * n + name) not in taken)


def _kit() -> bytes:
    """It is not on PyPI, so the project carries it. Python imports from a zip file."""
    home, packed = Path(strands_testkit.__file__).parent, io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in sorted(home.rglob("*.py")):
            entry = zipfile.ZipInfo(file.relative_to(home.parent).as_posix())  # With no date.
            archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _baselines(files: dict[Path, bytes]) -> dict[Path, bytes]:
    """Runs the project's tests in a folder of their own, and gives the files that they write."""
    with TemporaryDirectory() as folder:
        write(files, Path(folder))
        env = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONIOENCODING": "utf-8"}
        words = "-P", "-m", "pytest", "-qx", "--offline-update", "--tb=short", "--show-capture=no"
        done = subprocess.run(
            [sys.executable, *words], cwd=folder, env=env, capture_output=True, timeout=_SECONDS
        )
        if done.returncode:
            said = (done.stdout + done.stderr).decode(errors="replace").splitlines()
            errors = [line[1:].strip() for line in said if line.startswith("E ")] or said[-5:]
            why = " ".join(errors).replace(folder + os.sep, "")[:600]
            raise BadInput(f"The project's tests fail, so nothing was written. {why}")
        found = Path(folder).glob("tests/baselines/*/*.json")
        return {file.relative_to(folder): file.read_bytes() for file in found}


def write(files: dict[Path, bytes], folder: Path) -> None:
    """Overwrites nothing, such as the .gitignore of a new repository."""
    for path in (path for path in files if not (folder / path).exists()):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(files[path])
