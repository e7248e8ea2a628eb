"""The scenarios that are nothing but a task file."""

from collections.abc import Sequence
from importlib.resources import files

from ..engine.job import Job
from ..task.reading.user_file import UserFile
from .task_file import jobs_in


def path_of(name: str) -> str:
    return str(files(f"strands_scenarios.{name}") / "task.py")


def load(name: str, inputs: Sequence[str], *, every_case: bool) -> list[Job]:
    return jobs_in(UserFile(path_of(name), name), inputs, every_case=every_case)


def samples(name: str) -> list[str]:
    return list(UserFile(path_of(name), name).mapping("CASES"))
