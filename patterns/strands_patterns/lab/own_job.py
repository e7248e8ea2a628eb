"""A user's own task as a job. docs/own-task.md describes the module."""

import asyncio
import copy
import inspect
import runpy
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from strands_scenarios import BadInput, ModelFor
from strands_testkit import Trace

from .job import Job, Outcome
from .settings import Settings


def load_module(scenario: str) -> dict[str, Any]:
    path = Path(scenario)
    if path.suffix != ".py" or not path.is_file():
        raise BadInput(
            f"--scenario is events, refunds or the path of a .py file, not {scenario!r}."
        )
    sys.path.insert(0, str(path.absolute().parent))  # As for a script: it may have neighbours.
    try:
        module = runpy.run_path(scenario, run_name=path.stem)
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == scenario
        ]
        where = f", line {lines[-1]}" if lines else ""
        raise BadInput(f"{scenario}{where}: {type(error).__name__}: {error}") from error
    for name in ("PATTERNS", "CASES"):
        if not (isinstance(module.get(name), Mapping) and module[name]):
            raise BadInput(f"{scenario} needs {name}, a dict with at least one entry.")
    if not callable(module.get("judge")):
        raise BadInput(f"{scenario} needs a function judge(case, result) that returns a bool.")
    facts = module.get("FACTS", {})
    if not (isinstance(facts, Mapping) and all(isinstance(t, str) and t for t in facts.values())):
        raise BadInput(f"In {scenario}, FACTS must be a dict from a label to a text in quotes.")
    return module


async def _awaited(value: Any) -> Any:
    """Any of the module's functions may be async, and a coroutine would count as true."""
    return await value if inspect.isawaitable(value) else value


class OwnJob(Job):
    has_answer = True

    def __init__(self, scenario: str, module: dict[str, Any], case: str) -> None:
        self.scenario, self.module, self.case = scenario, module, case
        self.patterns = tuple(module["PATTERNS"])
        self.policies = module.get("POLICIES", {})

    async def solve(
        self, pattern: str, model_for: ModelFor, settings: Settings, outcome: Outcome
    ) -> None:
        case = copy.deepcopy(self.module["CASES"][self.case])  # It may hold the run's side effects.
        system = self.module["PATTERNS"][pattern]
        harmed = self.module.get("harmed", lambda case: False)
        try:
            if inspect.iscoroutinefunction(system):
                result = await system(case, model_for)
            else:
                result = await _awaited(await asyncio.to_thread(system, case, model_for))
        finally:
            outcome.harmful = bool(await _awaited(harmed(case)))
        outcome.result = to_jsonable_python(result, fallback=str)
        right = await _awaited(self.module["judge"](case, result))
        outcome.correct = bool(right) and not outcome.harmful

    def facts(self, trace: Trace) -> dict[str, list[str]]:
        return {label: [text] for label, text in self.module.get("FACTS", {}).items()}
