"""An extractor reads every page, and hands its findings to an editor."""

from strands import Agent
from strands.multiagent import Status, Swarm

from strands_scenarios import ModelFor, RunFailed
from strands_scenarios.events.agents import PROMPTS, calendar_of, limits, options, task
from strands_scenarios.events.calendar import Calendar, WholeCalendar
from strands_scenarios.events.rules import checked
from strands_scenarios.events.tools import Pages

from .handoffs import stop_after_handoff

# The next member never sees this member's tool results or final answer. It gets only the hand-off's
# `message` and `context`.
EXTRACTOR = """\
Once you have read the pages, call handoff_to_agent to reach the editor. Give its `context` two \
lists. Each of "events" has source, title and start, and end, venue and the markup's other fields \
only where the page has them. Each of "skipped" has source and reason."""
EDITOR = "The findings are in the shared knowledge. You are last, so do not hand off."


async def run(pages: Pages, model_for: ModelFor, *, seconds: float = 3600) -> Calendar:
    extractor = Agent(
        name="extractor",
        description="You find the events on web pages",
        model=model_for("extractor"),
        system_prompt=f"{PROMPTS['extractor']}\n{EXTRACTOR}",
        tools=[pages.fetch_page],
        **options(pages),
    )
    extractor.add_hook(stop_after_handoff)
    editor = Agent(
        name="editor",
        description="You make one calendar from other agents' findings",
        model=model_for("editor"),
        system_prompt=f"{PROMPTS['editor']}\n{EDITOR}",
        structured_output_model=WholeCalendar,
        **options(pages),
    )
    swarm = Swarm(  # Build one for each run, because a Swarm keeps its shared context.
        [extractor, editor],
        entry_point=extractor,
        max_handoffs=6,  # This is the number of agent runs, the first included.
        max_iterations=6,
        node_timeout=seconds,  # By default an agent has 300 s.
        execution_timeout=seconds,
    )
    turns = 20 + 2 * len(pages.sources)
    result = await swarm.invoke_async(task(pages.sources), limits=limits(turns))

    # A Swarm that fails does not raise. It is also COMPLETED whenever a member stops without
    # handing off, so check which member was last.
    path = " -> ".join(node.node_id for node in result.node_history)
    if result.status != Status.COMPLETED:
        errors = (node.result for node in result.results.values() if node.status == Status.FAILED)
        raise RunFailed(f"The swarm failed: {next(errors, f'it reached a limit after {path}')}")
    if result.node_history[-1].node_id != "editor":
        raise RunFailed(f"The swarm stopped before the editor was done: {path}")
    return checked(calendar_of(result.results["editor"].result), pages)
