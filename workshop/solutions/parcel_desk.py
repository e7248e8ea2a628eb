from strands import Agent, tool
from strands.multiagent import GraphBuilder


def answer(question: str, parcels: dict[str, str]) -> str:
    @tool
    def read_log(parcel_id: str) -> str:
        """Get a parcel's tracking log."""
        return parcels.get(parcel_id, "There is no such parcel.")

    # New agents for each question, because an Agent keeps its conversation.
    tracker = Agent(
        name="tracker",
        system_prompt="Read the parcel's log, and report only its last line.",
        tools=[read_log],
    )
    writer = Agent(name="writer", system_prompt="Tell the customer where their parcel is.")

    builder = GraphBuilder()
    builder.add_node(tracker, "tracker")
    builder.add_node(writer, "writer")
    builder.add_edge("tracker", "writer")
    graph = builder.set_max_node_executions(2).build()
    return str(graph(question).results["writer"])
