"""The recipes for memory, on the on-call scenario's long conversation."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from strands import Agent
from strands.storage import InMemoryStorage

from strands_patterns.recipes import memory
from strands_scenarios import ModelFor
from strands_team import Role

from ..engine.job import Job
from ..task.job import TaskJob
from ..task.reading.user_file import UserFile
from .bundled_task import path_of
from .task_file import jobs_in

WAYS = [
    memory.default_window,
    memory.rolling_summary,
    memory.history_search,
    memory.long_term_facts,
    memory.saved_notes,
]
ASSUMPTION = (
    "These figures are best cases. The offline model knows which values later turns will need, "
    "so its summaries, facts and notes keep exactly those, and it searches for the right word. "
    "A real model has to guess."
)


def _wiring(way: Callable[..., Any], roles: Sequence[Role], model_for: ModelFor) -> Any:
    def new_agent(brief: str = "", more_tools: Sequence[Any] = (), **options: Any) -> Agent:
        return Agent(
            name="assistant",
            model=model_for("assistant"),
            system_prompt="\n".join([*(role.prompt for role in roles), brief]).strip(),
            tools=[*(tool for role in roles for tool in role.tools), *more_tools],
            hooks=[hook for role in roles for hook in role.options.get("hooks", ())],
            callback_handler=None,
            **options,
        )

    return way(new_agent, InMemoryStorage())


def load(name: str, inputs: Sequence[str], *, every_case: bool) -> list[Job]:
    file = UserFile(path_of("oncall"), name)
    file.names["WIRINGS"] = {way.__name__.replace("_", "-"): partial(_wiring, way) for way in WAYS}
    file.keep_from = {}  # These are all one agent, so the comparison is about memory alone.
    jobs = jobs_in(file, inputs or samples(name), every_case=every_case)
    for job in jobs:
        assert isinstance(job, TaskJob)
        job.patterns, job.assumptions = list(file.names["WIRINGS"]), [ASSUMPTION]
        job.fixed_hand_over, job.can_start_a_project = "needed", False
    return jobs


def samples(name: str) -> list[str]:
    return ["long"]
