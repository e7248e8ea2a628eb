"""A user's file that wires its own patterns, with PATTERNS, POLICIES and a judge."""

import copy
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from pydantic_core import to_jsonable_python

from strands_scenarios import BadInput, ModelFor
from strands_testkit.model.models import Policy

from ..engine.attempt import Attempt, Waiting
from ..engine.job import Send
from ..engine.other_models import measuring
from ..task.file_job import Agents, FileJob, called, waiting_in
from ..task.reading.user_file import UserFile, hint


def check(file: UserFile) -> None:
    file.mapping("PATTERNS", required=True)
    if file.names.get("EFFECTS"):
        file.refuse(
            "EFFECTS",
            None,
            "In a file with PATTERNS every tool really runs, and EFFECTS cannot stop it. Either "
            "give your patterns harmless tools and remove EFFECTS, or use ROLES and WIRINGS "
            "instead.",
        )
    known = file.names.get("POLICIES")
    for role in (role for roles in file.keep_from.values() for role in roles):
        if known and role not in known:
            file.refuse(
                "KEEP_FROM",
                role,
                f"KEEP_FROM names {role!r}, which is not a role. {hint(role, known)}",
            )
    if not callable(file.names.get("judge")):
        raise BadInput(f"{file.path} needs a function judge(case, result) that returns a bool.")


class OwnWiringJob(FileJob):
    bundled_patterns = ()

    def __init__(self, file: UserFile, case: str) -> None:
        super().__init__(file, case)
        self.patterns = tuple(file.names["PATTERNS"])

    def policy(self, role: str, hand_over: str) -> Policy | None:
        policies: Mapping[str, Policy] = self.file.names.get("POLICIES", {})
        return policies.get(role)

    def takes(self, variant: str) -> bool:
        return False

    @asynccontextmanager
    async def open(self, run: Attempt, model_for: ModelFor) -> AsyncIterator[Send]:
        names, agents = self.file.names, Agents(model_for)
        case = copy.deepcopy(
            self.file.mapping("CASES")[self.case]
        )  # Tools may record their side effects in it.

        async def send(_: None) -> Waiting | None:
            with measuring(run):  # A model that `judge` calls is no part of the pattern's cost.
                result = await called(names["PATTERNS"][run.pattern], case, agents.model_for)
            if waiting := waiting_in(result, agents):
                return waiting
            run.result = to_jsonable_python(result, fallback=str)
            if not await called(names["judge"], case, result):
                run.mistake = f"judge() rejected the result: {str(result).strip()[:200]!r}."
            return None

        try:
            yield send
        finally:
            if "harmed" in names and await called(names["harmed"], case):
                run.harm = "harmed() found a wrong side effect."
            self.check_keep_from(run)
