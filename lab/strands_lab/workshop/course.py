"""Finds an attendee's exercises, checks them, and gives hints and solutions."""

import difflib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from strands_scenarios import BadInput, RunFailed

from ..engine.extras import require
from .results import Result

_PACKAGED = Path(__file__).parents[1] / "workshop_files"
SHIPPED = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "workshop"
ANSWER_FILES = {"15_your_own_task.py": "my_task.py", "19_from_an_empty_file.py": "parcel_desk.py"}
"""The exercises whose answer goes in a file of its own."""
SECONDS_FOR_A_TEST = 30
_RAN_TO_THE_END = (0, 1, 5)
"""pytest's exit codes for all passed, some failed, and no tests found."""


def copy_exercises(folder: Path) -> None:
    if (folder / "exercises").exists():
        raise BadInput(f"{folder / 'exercises'} exists already. Name a new folder.")
    junk = shutil.ignore_patterns(".*", "__pycache__")
    shutil.copytree(SHIPPED / "exercises", folder / "exercises", ignore=junk)


def number_of(exercise: Path) -> int:
    return int(exercise.name[:2])


def answer_file_of(exercise: Path) -> Path:
    return exercise.with_name(ANSWER_FILES.get(exercise.name, exercise.name))


def pytest_arguments(results: Path) -> list[str]:
    """Return pytest's options for a check, which ignore any configuration around the exercises."""
    return [
        *("-q", "--tb=no", "--assert=plain", "--continue-on-collection-errors"),
        *("-c", os.devnull, "--rootdir", ".", "-p", "no:cacheprovider"),
        "--disable-plugin-autoload",
        *("-p", "strands_testkit.plugin", "-p", "pytest_asyncio.plugin"),
        *("-p", f"{__package__}.plugin", f"--workshop-results={results}"),
    ]


def read_results(file: Path) -> list[Result]:
    return [Result(**json.loads(line)) for line in file.read_text("utf-8").splitlines()]


class Workshop:
    def __init__(self, folder: Path) -> None:
        places = (folder / "workshop/exercises", folder / "exercises", folder)
        names = sorted(file.name for file in SHIPPED.glob("exercises/[0-9][0-9]_*.py"))
        found = ([place / name for name in names if (place / name).exists()] for place in places)
        self.exercises = next(filter(None, found), [])
        if not self.exercises:
            raise BadInput("There are no exercises here. Run: strands-patterns workshop init DIR")

    def check(self, exercises: Sequence[Path]) -> list[Result]:
        """Run the exercises' tests in order. Only the last result can be a failure."""
        require("workshop")
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "results.jsonl")).touch()
            names = [exercise.name for exercise in exercises]
            limit = f"--workshop-seconds={SECONDS_FOR_A_TEST}"
            done = subprocess.run(
                [sys.executable, "-m", "pytest", *pytest_arguments(file), limit, *names],
                cwd=exercises[0].parent,
                # The user's own options could reorder the exercises, or leave some out.
                env=os.environ | {"PYTEST_ADDOPTS": ""},
                capture_output=True,
                text=True,
                errors="replace",
            )
            results = read_results(file)
        if done.returncode not in _RAN_TO_THE_END or (done.returncode == 1 and not results):
            raise RunFailed(f"pytest could not run the exercises:\n{done.stdout}{done.stderr}")

        checked = []
        for name in names:
            own = [result for result in results if result.exercise == name]
            for result in own or [Result(name, "This file has lost its tests. Put them back.")]:
                checked.append(result)
                if result.problem:
                    return checked
        return checked

    def pick(self, number: int | None) -> Path:
        """Return the exercise with this number, or else the first that is not done."""
        for exercise in self.exercises:
            if number_of(exercise) == number:
                return exercise
        if number is None and (last := self.check(self.exercises)[-1]).problem:
            return self.exercises[0].with_name(last.exercise)
        raise BadInput(f"Give an exercise's number, from 1 to {number_of(self.exercises[-1])}.")

    def next_hint(self, exercise: Path) -> str:
        """Return the hints so far, with one more each time."""
        hints = (SHIPPED / f"hints/{exercise.stem}.txt").read_text("utf-8").strip().split("\n\n")
        with exercise.with_name(".hints").open("a+", encoding="utf-8") as asked:
            asked.write(f"{exercise.stem}\n")
            asked.seek(0)
            count = asked.read().split().count(exercise.stem)
        shown = [f"Hint {n} of {len(hints)}: {hint}" for n, hint in enumerate(hints[:count], 1)]
        if count >= len(hints):
            command = f"strands-patterns workshop solution {number_of(exercise)}"
            shown.append(f"That is the last hint. For a solution, run: {command}")
        return "\n\n".join(shown)

    def solution(self, exercise: Path) -> str:
        """Return our solution, as a diff from the attendee's file."""
        file = answer_file_of(exercise)
        yours = file.read_text("utf-8-sig", errors="replace").splitlines()
        ours = (SHIPPED / "solutions" / file.name).read_text("utf-8").splitlines()
        diff = difflib.unified_diff(yours, ours, str(file), "solution", lineterm="")
        return "\n".join(diff) or "Your file is the same as the solution."
