"""Builds the project that `new` writes: the user's own code, a Strands wiring for it, and tests."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from strands_scenarios import BadInput
from strands_team import Rule
from strands_testkit.traces.scrubbing import scrubbed

from ..reading.user_file import UserFile
from . import vendor
from .case_tests import COVERAGE, Case, case_tests, in_no_case, untested_approvers
from .imports import for_an_app
from .local_files import LocalFiles
from .rule_tests import rule_tests
from .split import split
from .stamps import stamped
from .templating import rendered

Files = dict[Path, bytes]

CASE_TESTS, RULE_TESTS = Path("tests/test_cases.py"), Path("tests/test_rules.py")
BASELINES = Path("tests/baselines/test_cases")
_MODULES = "roles", "cases", "team", "app", "main"
_SECONDS = 600


@dataclass(frozen=True)
class Tests:
    files: Files
    left_to_do: list[str]
    """Sentences that tell the user what the tests do not cover yet."""


def tests_of(rules: Sequence[Rule], cases: Sequence[Case]) -> Tests:
    results: dict[str, str] = {}
    written = {CASE_TESTS: stamped(scrubbed(case_tests(cases, rules, results)))}
    of_rules, untested = rule_tests(rules, [case.example for case in cases], results)
    written |= {RULE_TESTS: stamped(scrubbed(of_rules))} if rules else {}
    written |= {Path("tests/results", name): text for name, text in results.items()}
    left = [
        f"test_{n} is skipped, because no call that breaks its rule could be built from the "
        "cases. Write that test by hand."
        for n in untested
    ]
    left += untested_approvers(cases)
    if lacking := in_no_case(cases):
        left.append(
            f"{COVERAGE} fails, because no case uses {', '.join(lacking)}. "
            "Add such a case, and run `strands-patterns update`."
        )
    return Tests({p: scrubbed(text).encode(errors="replace") for p, text in written.items()}, left)


def project_of(
    file: UserFile, name: str, pattern: str, team: Callable[[str], str], tests: Tests, caching: bool
) -> Files:
    """Return the project's files. `team` returns team.py, given the name of the roles' module."""
    parts, task = split(file), Path(file.path)
    roles = for_an_app(parts.roles)
    for_the_app = LocalFiles(roles, task, for_an_app)
    suite = "strands_testkit", "strands_lab", "strands_patterns", "strands_scenarios"
    if lacking := sorted(module for module in for_the_app.modules if module.startswith(suite)):
        raise BadInput(
            f"{file.path}: the roles or their tools import {lacking[0]}, which an app does not "
            "have. Write `from strands_patterns import Role`, and keep the cases in the task file "
            "or in a file that the roles do not import."
        )
    files = LocalFiles(parts.case_imports + parts.cases, task).files | for_the_app.files
    taken = {path.parts[0].removesuffix(".py") for path in files}
    modules = {module: _free(module, taken) for module in _MODULES}
    (library, library_files), (kit, kit_files) = map(vendor.pinned, (vendor.LIBRARY, vendor.KIT))
    values = {
        "name": re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "my-agents",
        "pattern": pattern,
        "caching": caching,
        "modules": modules,
        "parts": parts,
        "packages": for_the_app.requirements(),
        "library": library,
        "kit": kit,
        "lab": vendor.lab(),
        "extras": vendor.LIBRARY.extras,
    }
    written = {
        f"{modules['roles']}.py": roles,
        f"{modules['team']}.py": stamped(team(modules["roles"])),
    }
    for path, template in {
        **{f"{modules[module]}.py": f"{module}.py" for module in ("cases", "app", "main")},
        **{path: path for path in ("pyproject.toml", "README.md")},
        "tests/conftest.py": "conftest.py",
        ".github/workflows/tests.yml": "tests.yml",
        ".gitignore": "gitignore",
    }.items():
        written[path] = scrubbed(rendered(template, **values))
    files |= {Path(path): text.encode(errors="replace") for path, text in written.items()}
    files |= tests.files | library_files | kit_files
    return files | baselines_of(files)


def _free(name: str, taken: set[str]) -> str:
    return next(free for n in count() if (free := "my_" * n + name) not in taken)


def baselines_of(files: Files) -> Files:
    """Run the generated tests in a temporary folder, and return the baselines that they write."""
    with TemporaryDirectory() as folder:
        write(files, Path(folder))
        env = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONIOENCODING": "utf-8"}
        words = [
            *("-P", "-m", "pytest", "-p", "strands_testkit.plugin", "-qx", "--offline-update"),
            *("--tb=short", "--show-capture=no", "-k", f"not {COVERAGE}"),
            *(str(path) for path in (CASE_TESTS, RULE_TESTS) if path in files),
        ]
        done = subprocess.run(
            [sys.executable, *words], cwd=folder, env=env, capture_output=True, timeout=_SECONDS
        )
        if done.returncode:
            said = (done.stdout + done.stderr).decode(errors="replace").splitlines()
            errors = [line[1:].strip() for line in said if line.startswith("E ")] or said[-5:]
            why = " ".join(errors).replace(folder + os.sep, "")[:600]
            raise BadInput(f"The project's tests fail, so nothing was written. {why}")
        found = Path(folder, BASELINES).glob("*.json")
        return {file.relative_to(folder): file.read_bytes() for file in found}


def write(files: Files, folder: Path) -> None:
    """Write the files, but keep any that exists, such as the .gitignore of a new repository."""
    for path in (path for path in files if not (folder / path).exists()):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(files[path])
