"""Finds, checks and explains the workshop's exercises."""

import difflib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from strands_scenarios import BadInput, RunFailed

from ..engine.extras import require

_PACKAGED = Path(__file__).parents[1] / "workshop_files"
SHIPPED = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "workshop"
_END = r"^-+ the run of |^=+ (?:short test|warnings) summary|^\d+ (?:passed|failed)"


def copy_exercises(folder: Path) -> None:
    if (folder / "exercises").exists():
        raise BadInput(f"{folder / 'exercises'} exists already. Name a new folder.")
    junk = shutil.ignore_patterns(".*", "__pycache__")
    shutil.copytree(SHIPPED / "exercises", folder / "exercises", ignore=junk)


def _runs_in(output: str) -> dict[str, str]:
    """What --offline-watch has printed, by exercise."""
    runs: dict[str, str] = {}
    pattern = rf"^-+ the run of (\S+\.py)::(.*?) -+\n(.*?)(?={_END})"
    for file, test, story in re.findall(pattern, output, re.MULTILINE | re.DOTALL):
        runs[file] = runs.get(file, "") + f"The run of {file}, {test}:\n{story}\n"
    return runs


class Workshop:
    def __init__(self, folder: Path) -> None:
        places = (folder / "workshop/exercises", folder / "exercises", folder)
        found = (sorted(place.glob("[0-9][0-9]_*.py")) for place in places)
        self.exercises = next(filter(None, found), [])
        if not self.exercises:
            raise BadInput("There are no exercises here. Run: strands-patterns workshop init DIR")

    def check(self, only: Path | None = None) -> tuple[Path | None, str]:
        """The first exercise whose tests fail. With it come the runs of the last one that passed,
        and its own with pytest's account."""
        require("workshop")
        files = [only] if only else self.exercises
        command = [sys.executable, "-m", "pytest", "-x", "-q", "-rfE", "--tb=short", "--color=no"]
        command += ["--offline-watch", "--show-capture=no"]
        command += ["-p", "no:cacheprovider", "-c", os.devnull, "--rootdir", "."]
        command += ["--continue-on-collection-errors", *(file.name for file in files)]
        done = subprocess.run(
            command,
            cwd=self.exercises[0].parent,
            env=os.environ | {"PYTEST_ADDOPTS": ""},  # It could reorder or leave out exercises.
            capture_output=True,
            text=True,
            errors="replace",
        )
        runs = _runs_in(done.stdout)
        if done.returncode == 0:
            return None, "".join([*runs.values()][-1:])
        failed = re.findall(r"^(?:FAILED|ERROR) (\d\d_\w+\.py)", done.stdout, re.MULTILINE)
        if not failed:
            raise RunFailed(f"pytest did not run the exercises:\n{done.stdout}{done.stderr}")
        account = re.split(_END, done.stdout, flags=re.MULTILINE)[0].partition("\n")[2]
        own = runs.pop(failed[-1], "")
        shown = [*[*runs.values()][-1:], own, account]
        return self.exercises[0].with_name(failed[-1]), "".join(shown) + "\n"

    def pick(self, number: int | None) -> Path:
        if number is None:
            exercise = self.check()[0]
        else:
            exercise = next((e for e in self.exercises if int(e.name[:2]) == number), None)
        if not exercise:
            raise BadInput(f"Give an exercise's number, from 1 to {len(self.exercises)}.")
        return exercise

    def next_hint(self, exercise: Path) -> str:
        """The hints so far, and one more each time."""
        hints = (
            (SHIPPED / "hints" / f"{exercise.stem}.txt").read_text("utf-8").strip().split("\n\n")
        )
        with exercise.with_name(".hints").open("a+", encoding="utf-8") as asked:
            asked.write(f"{exercise.stem}\n")
            asked.seek(0)
            count = asked.read().split().count(exercise.stem)
        shown = [f"Hint {n} of {len(hints)}: {hint}" for n, hint in enumerate(hints[:count], 1)]
        last = f"That is all. See: strands-patterns workshop solution {int(exercise.name[:2])}"
        return "\n\n".join([*shown, *[last] * (count >= len(hints))])

    def solution(self, exercise: Path) -> str:
        yours, ours = (
            file.read_text("utf-8").splitlines()
            for file in (exercise, SHIPPED / "solutions" / exercise.name)
        )
        diff = difflib.unified_diff(yours, ours, str(exercise), "solution", lineterm="")
        return "\n".join(diff) or "Yours is the same as the solution."
