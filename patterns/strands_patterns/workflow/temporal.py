"""The same DAG on Temporal: an engine for `events.run`, and the worker that serves it.

A worker fetches its own page. Only a source's name and its findings enter the history.
"""

import asyncio
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

from temporalio import activity
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowFailureError
from temporalio.contrib.opentelemetry import TracingInterceptor
from temporalio.service import RPCError
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from strands_scenarios import ModelFor, RunFailed
from strands_scenarios.events.tools import Pages
from strands_scenarios.usage import OnUsage, Usage

from .dag import Task, check
from .events import Engine, perform
from .temporal_dag import HEARTBEAT, MAX_PAYLOAD, Dag, Done, Job, Work

QUEUE = "strands-patterns"
TASKS_PER_WORKER = 8


async def connect(address: str) -> Client:
    tracing = TracingInterceptor()  # Puts a worker's spans in the trace of the run.
    try:
        return await asyncio.wait_for(Client.connect(address, interceptors=[tracing]), 10)
    except (RuntimeError, ValueError, TimeoutError) as error:
        hint = "Start one with `temporal server start-dev`."
        raise RunFailed(f"No Temporal server answers at {address}. {hint}") from error


async def engine(address: str, on_usage: OnUsage) -> Engine:
    client = await connect(address)
    queue = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=QUEUE),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    for _ in range(20):  # A worker that was just started takes a moment to appear.
        if (await client.workflow_service.describe_task_queue(queue)).pollers:
            break
        await asyncio.sleep(0.5)
    else:
        raise RunFailed("Temporal has no worker. Start one with `strands-patterns worker`.")

    async def on_temporal(tasks: list[Task], pages: Pages, *_: object) -> str:
        check(tasks)
        if strays := {task.subject for task in tasks if task.subject} - pages.sources:
            raise ValueError(f"{min(strays)} is not one of this run's sources.")
        if len(repr(tasks).encode()) > MAX_PAYLOAD:
            raise RunFailed("The list of sources is over 1.5 MB. Split it into several runs.")
        handle = await client.start_workflow(
            Dag.run,
            Job(tasks, str(pages.root.absolute())),
            id=f"events-{uuid4().hex}",
            task_queue=QUEUE,
            task_timeout=timedelta(seconds=30),
        )
        try:
            done = await handle.result()
        except WorkflowFailureError as error:
            raise RunFailed(error.cause.__cause__ or error.cause) from error
        except asyncio.CancelledError:  # Ctrl-C or the time limit: do not leave it running.
            with suppress(RPCError):
                await handle.terminate(rpc_timeout=timedelta(seconds=3))
            raise
        on_usage(Usage(**done.usage))
        return done.output

    return on_temporal


def worker(client: Client, model_for: ModelFor) -> Worker:
    @activity.defn(name="perform")
    async def perform_task(work: Work) -> Done:
        async def beat() -> None:
            while True:
                activity.heartbeat()
                await asyncio.sleep(HEARTBEAT.total_seconds() / 4)

        beating = asyncio.create_task(beat())
        try:
            pages = Pages([work.task.subject], root=Path(work.root))
            output, usage = await perform(work.task, work.inputs, pages, model_for)
        finally:
            beating.cancel()
        return Done(output, usage.model_dump())

    # The sandbox would import Strands again for every workflow.
    restrictions = SandboxRestrictions.default.with_passthrough_modules(
        "strands_patterns", "strands_scenarios"
    )
    return Worker(
        client,
        task_queue=QUEUE,
        workflows=[Dag],
        activities=[perform_task],
        max_concurrent_activities=TASKS_PER_WORKER,
        workflow_runner=SandboxedWorkflowRunner(restrictions=restrictions),
    )
