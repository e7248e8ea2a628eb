"""An extractor and an editor hand the work to each other until the editor is content."""

from strands.multiagent import Status, Swarm

from strands_scenarios import ModelFor, RunFailed
from strands_scenarios.events.agents import agent, calendar_of, task
from strands_scenarios.events.calendar import Calendar
from strands_scenarios.events.tools import Pages

# Tool results and final answers do not cross a hand-off. Only `message` and `context` do.
EXTRACTOR = """\
Then hand off to the editor with your events and skipped sources in `context`, under "findings". \
If the editor hands back, read only the sources that it names, and use the key "second_look"."""

EDITOR = """\
If a source is missing or its event is incomplete, hand back to the extractor once: name those \
sources in the message and in `context` under "asked_again", then end with an empty Calendar."""


async def run(pages: Pages, model_for: ModelFor) -> Calendar:
    extractor = agent(
        "extractor", model_for, tools=[pages.fetch_page], brief=EXTRACTOR, typed=False
    )
    editor = agent("editor", model_for, brief=EDITOR)
    swarm = Swarm(  # Built for each run, because a Swarm keeps its shared context.
        [extractor, editor],
        entry_point=extractor,
        max_handoffs=6,  # This counts turns at the work, the first one included.
        max_iterations=6,
        node_timeout=300 + 30 * len(pages.sources),
        execution_timeout=900 + 60 * len(pages.sources),
    )
    limit = 20 + 2 * len(pages.sources)
    result = await swarm.invoke_async(task(pages.sources), limits={"turns": limit})

    # A Swarm does not raise, and it is COMPLETED whenever an agent stops without handing off.
    path = " -> ".join(node.node_id for node in result.node_history)
    if result.status != Status.COMPLETED:
        errors = (node.result for node in result.results.values() if node.status == Status.FAILED)
        raise RunFailed(f"The swarm failed: {next(errors, f'it reached a limit after {path}')}")
    if result.node_history[-1].node_id != "editor":
        raise RunFailed(f"The swarm stopped before the editor was done: {path}")
    return calendar_of(result.results["editor"].result)
