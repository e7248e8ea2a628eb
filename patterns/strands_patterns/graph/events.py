"""Each page has an extractor and a gate that can send it back. An editor joins the branches.

extractor -> gate -> editor
    ^---------'  (at most MAX_READS reads)
"""

from collections.abc import Callable

from strands.multiagent import GraphBuilder
from strands.multiagent.graph import GraphState

from strands_scenarios import ModelFor, RunFailed
from strands_scenarios.events.agents import agent, calendar_of, naming
from strands_scenarios.events.calendar import Calendar
from strands_scenarios.events.tools import Pages
from strands_scenarios.python_node import PythonNode, output_of

MAX_READS = 2
AGAIN = "Review: your page is unaccounted for or its event is incomplete. Check its text again."


async def run(pages: Pages, model_for: ModelFor) -> Calendar:
    gates = {f"gate_{number}": source for number, source in enumerate(pages.sources, 1)}

    def all_passed(state: GraphState) -> bool:
        return all(name in state.results and not sent_back(name)(state) for name in gates)

    builder = GraphBuilder()
    builder.add_node(agent("editor", model_for), "editor")
    for name, source in gates.items():
        reader = name.replace("gate", "extractor")
        # Every node is shown the whole task, so a node's own source goes in its prompt.
        extractor = agent("extractor", model_for, tools=[pages.fetch_page], brief=naming([source]))
        builder.add_node(extractor, reader)
        builder.add_node(gate(source), name)
        builder.set_entry_point(reader)
        builder.add_edge(reader, name)
        builder.add_edge(name, reader, condition=sent_back(name))
        # A node runs when any parent finishes. This condition makes it wait for all of them.
        builder.add_edge(name, "editor", condition=all_passed)
    builder.set_max_node_executions(2 * MAX_READS * len(gates) + 1)

    limit = 6 + 8 * len(gates)
    result = await builder.build().invoke_async("Make a calendar.", limits={"turns": limit})
    if "editor" not in result.results:  # A Graph that finds no edge to take is still COMPLETED.
        raise RunFailed("The graph ended before the editor ran.")
    return calendar_of(result.results["editor"].result)


def gate(source: str) -> PythonNode:
    """Passes an extractor's findings on, or asks for another read. The cap is in the code."""
    reads = 0

    async def review(inputs: list[str]) -> str:
        nonlocal reads
        reads += 1
        found = Calendar.model_validate_json(inputs[0])
        doubtful = found.lacks([source]) or found.incomplete()
        return AGAIN if doubtful and reads < MAX_READS else inputs[0]

    return PythonNode(review)


def sent_back(gate: str) -> Callable[[GraphState], bool]:
    return lambda state: output_of(state.results[gate]) == AGAIN
