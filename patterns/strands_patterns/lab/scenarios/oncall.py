"""The on-call scenario, which is nothing but a task file."""

from collections.abc import Sequence
from importlib.resources import files

from ..engine.job import Job
from ..task.reading.user_file import UserFile
from .task_file import jobs_in

PATH = str(files("strands_scenarios.oncall") / "task.py")


def load(name: str, inputs: Sequence[str], *, every_case: bool) -> list[Job]:
    return jobs_in(UserFile(PATH, name), inputs, every_case=every_case)


def samples() -> list[str]:
    return list(UserFile(PATH, "oncall").mapping("CASES"))
