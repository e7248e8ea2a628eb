"""A lead agent runs fixed steps as one tool: read the pages in parallel, merge, then write."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from strands import Agent, ToolContext, tool
from strands.agent.invocation_context import InvocationContext

from strands_scenarios import AT_ONCE, ModelFor, RunFailed
from strands_scenarios.events.agents import PROMPTS, calendar_of, limits, options, task
from strands_scenarios.events.calendar import Calendar, WholeCalendar, merge
from strands_scenarios.events.rules import checked
from strands_scenarios.events.tools import Pages
from strands_scenarios.python_node import PythonNode, output_of
from strands_scenarios.usage import Usage

from .dag import Task, graph_of

Engine = Callable[[list[Task], Pages, ModelFor, InvocationContext | None], Awaitable[str]]
"""A function that runs the tasks, and returns the output of the last one."""


def plan(sources: Iterable[str]) -> list[Task]:
    reads = [Task(f"extract_{n}", "extractor", subject=s) for n, s in enumerate(sources, 1)]
    return [
        *reads,
        Task("merge", "merge", needs=tuple(read.name for read in reads)),
        Task("write", "editor", needs=("merge",)),
    ]


async def perform(
    step: Task,
    inputs: list[str],
    pages: Pages,
    model_for: ModelFor,
    parent: InvocationContext | None = None,
) -> tuple[str, Usage]:
    """Run one task on the outputs of the tasks that it needs. Return its output and its usage."""
    findings = [Calendar.model_validate_json(text) for text in inputs]
    if step.role == "merge":
        return merge(findings).model_dump_json(), Usage()
    for found in findings:
        pages.note(found)
    worker = Agent(
        name=step.role,
        model=model_for(step.role),
        system_prompt=PROMPTS[step.role],
        tools=[pages.fetch_page] if step.subject else [],
        structured_output_model=WholeCalendar,
        **options(pages),
    )
    prompt = step.subject or "\n".join(inputs)
    result = await worker.invoke_async(prompt, limits=limits(6), invocation_context=parent)
    return calendar_of(result).model_dump_json(), Usage.of(result)


async def in_process(
    tasks: list[Task], pages: Pages, model_for: ModelFor, parent: InvocationContext | None
) -> str:
    slots = asyncio.Semaphore(AT_ONCE)  # A Graph starts all its ready nodes at once.

    def node_for(step: Task) -> PythonNode:
        async def work(inputs: list[str]) -> str:
            async with slots:
                output, _ = await perform(step, inputs, pages, model_for, parent)
            return output

        return PythonNode(work)

    result = await graph_of(tasks, node_for).build().invoke_async("Make a calendar.")
    return output_of(result.results[tasks[-1].name])


async def run(pages: Pages, model_for: ModelFor, engine: Engine = in_process) -> Calendar:
    failure: str | None = "The coordinator did not run the workflow."

    @tool(context=True)
    async def build_calendar(sources: list[str], tool_context: ToolContext) -> str:
        """Read every source, merge their events and write the calendar.

        Args:
            sources: All the sources, exactly as they were written.
        """
        nonlocal failure
        try:
            calendar = await engine(
                plan(sources), pages, model_for, tool_context.invocation_context
            )
        except Exception as error:
            failure = f"The workflow failed: {error}"
            raise
        failure = None
        pages.note(Calendar.model_validate_json(calendar))
        return calendar

    coordinator = Agent(
        name="coordinator",
        model=model_for("coordinator"),
        system_prompt=PROMPTS["coordinator"],
        tools=[build_calendar],
        structured_output_model=WholeCalendar,
        **options(pages),
    )
    turns = 12 + 8 * len(pages.sources)  # The tasks' turns count too.
    result = await coordinator.invoke_async(task(pages.sources), limits=limits(turns))
    if failure:  # A tool's failure only becomes a tool result, which the lead can ignore.
        raise RunFailed(failure)
    return checked(calendar_of(result), pages)
