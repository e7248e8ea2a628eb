"""The Temporal workflow. It holds only scheduling, because Temporal replays it."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ApplicationError

from strands_scenarios.usage import Usage

from .dag import Task

FAN_OUT = 50  # Temporal stalls at 2,000 pending activities.
MAX_PAYLOAD = 1_500_000  # It hangs on an argument of 2 MB.
ATTEMPTS = 3
HEARTBEAT = timedelta(seconds=10)  # How soon a dead worker's tasks go to another.


@dataclass
class Job:
    tasks: list[Task]
    root: str


@dataclass
class Work:
    task: Task
    inputs: list[str]
    root: str


@dataclass
class Done:
    output: str
    usage: dict[str, int]


@workflow.defn
class Dag:
    @workflow.run
    async def run(self, job: Job) -> Done:
        slots = asyncio.Semaphore(FAN_OUT)
        running: dict[str, asyncio.Task[Done]] = {}
        total = Usage()

        async def do(task: Task) -> Done:
            nonlocal total
            parents = [await running[name] for name in task.needs]
            inputs = [parent.output for parent in parents]
            if sum(len(text.encode()) for text in inputs) > MAX_PAYLOAD:
                message = f"The input of {task.name} is over 1.5 MB. Split the sources into runs."
                raise ApplicationError(message, non_retryable=True)
            async with slots:
                done: Done = await workflow.execute_activity(
                    "perform",
                    Work(task, inputs, job.root),
                    activity_id=task.name,
                    result_type=Done,
                    start_to_close_timeout=timedelta(minutes=15),
                    heartbeat_timeout=HEARTBEAT,
                    retry_policy=RetryPolicy(maximum_attempts=ATTEMPTS),  # The default is for ever.
                )
            done.usage["depth"] += max((parent.usage["depth"] for parent in parents), default=0)
            total = total.beside(Usage(**done.usage))
            return done

        running.update({task.name: asyncio.create_task(do(task)) for task in job.tasks})
        *_, last = await asyncio.gather(*running.values())
        return Done(last.output, total.model_dump())
