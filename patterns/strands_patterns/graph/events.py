"""Each page has an extractor, and a gate in Python that checks its result. An editor merges them.

extractor -> gate -> editor
    ^---------'  (if the result leaves the page out, for up to MAX_READS reads)
"""

import asyncio

from strands import Agent
from strands.multiagent import GraphBuilder

from strands_scenarios import AT_ONCE, ModelFor, RunFailed
from strands_scenarios.events.agents import PROMPTS, calendar_of, limits, options, source_list
from strands_scenarios.events.calendar import Calendar, WholeCalendar
from strands_scenarios.events.rules import checked
from strands_scenarios.events.tools import Pages
from strands_scenarios.python_node import PythonNode, output_of

MAX_READS = 2
TASK = "Make a calendar."
AGAIN = "Review: your page is neither among the events nor skipped. Read it again."


async def run(pages: Pages, model_for: ModelFor) -> Calendar:
    slots = asyncio.Semaphore(AT_ONCE)  # A Graph starts all its ready nodes at once.

    def branch(source: str) -> PythonNode:
        """Return one node for a page's whole branch.

        With a node for each step, every branch would wait for all the others after each step.
        """

        async def read(_: list[str]) -> str:
            async with slots:
                return await read_with_review(source, pages, model_for)

        return PythonNode(read)

    editor = Agent(
        name="editor",
        model=model_for("editor"),
        system_prompt=PROMPTS["editor"],
        structured_output_model=WholeCalendar,
        **options(pages),
    )
    builder = GraphBuilder()
    builder.add_node(editor, "editor")
    for number, source in enumerate(pages.sources, 1):
        builder.add_node(branch(source), f"gate_{number}")  # It passes on its gate's output.
        builder.add_edge(f"gate_{number}", "editor")
    builder.set_max_node_executions(len(pages.sources) + 1)

    result = await builder.build().invoke_async(TASK, limits=limits(6))
    return checked(calendar_of(result.results["editor"].result), pages)


async def read_with_review(source: str, pages: Pages, model_for: ModelFor) -> str:
    async def review(inputs: list[str]) -> str:
        return AGAIN if Calendar.model_validate_json(inputs[0]).lacks([source]) else inputs[0]

    # A Graph gives every node the same task, so this node's source goes in its system prompt.
    assignment = f"Start by fetching your source.\n{source_list([source])}"
    extractor = Agent(
        name="extractor",
        model=model_for("extractor"),
        system_prompt=f"{PROMPTS['extractor']}\n{assignment}",
        tools=[pages.fetch_page],
        structured_output_model=WholeCalendar,
        **options(pages),
    )
    builder = GraphBuilder()
    builder.add_node(extractor, "extractor")
    builder.add_node(PythonNode(review), "gate")
    builder.set_entry_point("extractor")
    builder.add_edge("extractor", "gate")
    builder.add_edge("gate", "extractor", lambda state: output_of(state.results["gate"]) == AGAIN)
    builder.set_max_node_executions(2 * MAX_READS)

    result = await builder.build().invoke_async(TASK, limits=limits(8))
    # A Graph that reaches a limit does not raise.
    if "gate" not in result.results or (found := output_of(result.results["gate"])) == AGAIN:
        raise RunFailed(f"The extractor gave neither events nor a reason to skip {source}.")
    return found
