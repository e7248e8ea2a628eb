"""Runs the events task's Workflow on Temporal. It needs the `temporal` extra.

`engine` returns an engine for `workflow.events.run`, and `worker` returns the worker that runs its
steps. Each worker fetches its own pages, so the server gets only each source's name and the events
found there.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NoReturn
from uuid import uuid4

from temporalio import activity
from temporalio.client import Client, WorkflowFailureError
from temporalio.contrib.opentelemetry import TracingInterceptor
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from strands_scenarios import ModelFor, RunFailed
from strands_scenarios.events.tools import Pages
from strands_scenarios.usage import Usage

from ..workflow.dag import Task, check
from ..workflow.events import Engine, perform
from .temporal_dag import HEARTBEAT, Dag, Done, Keep, Plan, Work
from .temporal_store import get, put

QUEUE = "strands-patterns"
TASKS_PER_WORKER = 8
MAX_PLAN_BYTES = 1_800_000  # Temporal refuses an argument of 2 MB.
SECONDS_FOR_A_WORKER, SECONDS_BETWEEN_CHECKS = 40, 5


@cache
def _runtime() -> Runtime:
    """Return a runtime that uses Python's logging, as the default prints warnings to stdout."""
    to_python = LogForwardingConfig(logging.getLogger("temporalio"))
    return Runtime(
        telemetry=TelemetryConfig(LoggingConfig(LoggingConfig.default.filter, to_python))
    )


async def connect(address: str) -> Client:
    tracing = TracingInterceptor()  # Puts a worker's spans in the trace of the run.
    try:
        connecting = Client.connect(address, interceptors=[tracing], runtime=_runtime())
        return await asyncio.wait_for(connecting, 10)
    except (RuntimeError, ValueError, TimeoutError) as error:
        hint = "Start one with `temporal server start-dev`."
        raise RunFailed(f"No Temporal server answers at {address}. {hint}") from error


async def engine(address: str, on_usage: Callable[..., None], seconds: float = 900) -> Engine:
    """Return an engine that runs tasks on the Temporal server at `address`.

    After a run, `on_usage` is called once for each role, with its name and the usage of its tasks.
    """
    client = await connect(address)
    await _require_a_worker(client)

    async def on_temporal(tasks: list[Task], pages: Pages, *_: object) -> str:
        check(tasks)
        if strays := {task.subject for task in tasks if task.subject} - pages.sources:
            raise ValueError(f"{min(strays)} is not one of this run's sources.")
        plan = Plan(tasks, str(pages.root.absolute()), pages.rules, seconds)
        if (await client.data_converter.encode([plan]))[0].ByteSize() > MAX_PLAN_BYTES:
            raise RunFailed("The sources' names come to over 1.8 MB. Split them into several runs.")
        handle = await client.start_workflow(
            Dag.run,
            plan,
            id=f"events-{uuid4().hex}",
            task_queue=QUEUE,
            task_timeout=timedelta(seconds=30),
        )
        result, watch = asyncio.create_task(handle.result()), asyncio.create_task(_watch(client))
        try:
            await asyncio.wait([result, watch], return_when=asyncio.FIRST_COMPLETED)
            finished = result.result() if result.done() else watch.result()
        except WorkflowFailureError as error:
            raise RunFailed(error.cause.__cause__ or error.cause) from error
        finally:
            watch.cancel()
            if result.cancel():  # After Ctrl-C, a timeout or no worker, end the workflow too.
                with suppress(RPCError):
                    await handle.terminate(rpc_timeout=timedelta(seconds=3))
        for role, group in groupby(zip(tasks, finished.usages, strict=True), lambda p: p[0].role):
            on_usage(
                role, *(Usage(**dict(zip(Usage.model_fields, u, strict=True))) for _, u in group)
            )
        return await get(client, finished.output)

    return on_temporal


async def _require_a_worker(client: Client) -> None:
    """Raise `RunFailed` unless a worker completes a trivial workflow.

    The server's own list of workers is no use, as it includes a worker for minutes after it stops.
    """
    name, limit = f"ping-{uuid4().hex}", timedelta(seconds=SECONDS_FOR_A_WORKER)
    ping = client.execute_workflow(
        Keep.run, b"", id=name, task_queue=QUEUE, execution_timeout=limit
    )
    try:
        await asyncio.wait_for(ping, SECONDS_FOR_A_WORKER + SECONDS_BETWEEN_CHECKS)
    except WorkflowFailureError:
        hint = "Start one with `strands-patterns worker`."
        raise RunFailed(
            f"Temporal has no worker: none took a task in {SECONDS_FOR_A_WORKER} s. {hint}"
        ) from None
    except (TimeoutError, RPCError) as error:
        raise RunFailed("The Temporal server has stopped answering.") from error


async def _watch(client: Client) -> NoReturn:
    while True:
        await asyncio.sleep(SECONDS_BETWEEN_CHECKS)
        await _require_a_worker(client)


def worker(client: Client, model_for: ModelFor) -> Worker:
    @activity.defn(name="perform")
    async def perform_task(work: Work) -> Done:
        async def beat() -> None:
            while True:
                activity.heartbeat()
                await asyncio.sleep(HEARTBEAT.total_seconds() / 4)

        async def fetch(reference: str) -> str:
            async with reads:
                return await get(client, reference)

        beating, reads = asyncio.create_task(beat()), asyncio.Semaphore(TASKS_PER_WORKER)
        try:
            inputs = await asyncio.gather(*map(fetch, work.inputs))
            pages = Pages([work.task.subject], root=Path(work.root), rules=work.rules)
            output, usage = await perform(work.task, inputs, pages, model_for)
            return Done(await put(client, QUEUE, output), list(usage.model_dump().values()))
        finally:
            beating.cancel()

    # The sandbox would import Strands again for every workflow.
    restrictions = SandboxRestrictions.default.with_passthrough_modules(
        "strands_patterns", "strands_scenarios"
    )
    return Worker(
        client,
        task_queue=QUEUE,
        workflows=[Dag, Keep],
        activities=[perform_task],
        max_concurrent_activities=TASKS_PER_WORKER,
        workflow_runner=SandboxedWorkflowRunner(restrictions=restrictions),
    )
