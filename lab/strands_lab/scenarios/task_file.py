"""A user's own file as a scenario. docs/own-task.md describes it."""

from collections.abc import Sequence

from strands_scenarios import BadInput

from ..engine.job import Job
from ..task.job import jobs_of
from ..task.reading.user_file import UserFile
from . import own_wiring


def load(name: str, inputs: Sequence[str], *, every_case: bool) -> list[Job]:
    return jobs_in(UserFile(name), inputs, every_case=every_case)


def jobs_in(file: UserFile, inputs: Sequence[str], *, every_case: bool) -> list[Job]:
    if "ROLES" not in file.names and "PATTERNS" not in file.names:
        raise BadInput(f"{file.path} needs ROLES and CASES, or PATTERNS. See docs/own-task.md.")
    known = list(file.mapping("CASES", required=True))
    if unknown := set(inputs) - set(known):
        raise BadInput(f"{file.scenario} has no case {min(unknown)!r}. It has: {', '.join(known)}.")
    cases = inputs or (known if every_case else known[:1])
    if "PATTERNS" not in file.names:
        return jobs_of(file, cases)
    own_wiring.check(file)
    return [own_wiring.OwnWiringJob(file, case) for case in cases]
