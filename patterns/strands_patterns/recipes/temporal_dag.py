"""The Temporal workflows. They only schedule activities, because Temporal replays their code."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from ..workflow.dag import Task

FAN_OUT = 50  # Temporal stalls at 2,000 pending activities.
ATTEMPTS = 3
HEARTBEAT = timedelta(seconds=20)  # How soon a dead worker's tasks go to another.


@dataclass
class Plan:
    tasks: list[Task]
    root: str
    rules: bool
    seconds: float
    """The time limit for one attempt at one task."""


@dataclass
class Work:
    task: Task
    inputs: list[str]
    """References to the outputs that the task needs, as Temporal hangs on an argument of 2 MB."""
    root: str
    rules: bool


@dataclass
class Done:
    output: str
    """A reference to the task's output, which `temporal_store.get` can read."""
    usage: list[int]


@dataclass
class Finished:
    output: str
    usages: list[list[int]]
    """The usage of each task, in the order of the plan."""


@workflow.defn
class Dag:
    @workflow.run
    async def run(self, plan: Plan) -> Finished:
        slots = asyncio.Semaphore(FAN_OUT)
        running: dict[str, asyncio.Task[Done]] = {}

        async def do(task: Task) -> Done:
            inputs = [(await running[name]).output for name in task.needs]
            async with slots:
                done: Done = await workflow.execute_activity(
                    "perform",
                    Work(task, inputs, plan.root, plan.rules),
                    activity_id=task.name,
                    result_type=Done,
                    start_to_close_timeout=timedelta(seconds=plan.seconds),
                    heartbeat_timeout=HEARTBEAT,
                    # By default Temporal retries for ever.
                    retry_policy=RetryPolicy(maximum_attempts=ATTEMPTS),
                )
            return done

        running.update({task.name: asyncio.create_task(do(task)) for task in plan.tasks})
        done = await asyncio.gather(*running.values())
        return Finished(done[-1].output, [task.usage for task in done])


@workflow.defn(sandboxed=False)
class Keep:
    """A workflow that does nothing, and has two uses.

    Temporal stores its argument in its history, which temporal_store.py uses as storage. And when
    it finishes, we know that a worker is running.
    """

    @workflow.run
    async def run(self, piece: bytes) -> None:
        pass
