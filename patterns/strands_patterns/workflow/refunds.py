"""A coordinator runs the four steps as one tool. Every step runs, whatever the request."""

from strands import ToolContext, tool
from strands.multiagent import Status

from strands_scenarios.refunds.desk import EVERY_STEP, LIMITS, Desk, Prompt, Result, answers

from .dag import Task, graph_of

# A node sees its direct parents only, so a task names all whose findings it needs.
TASKS = [
    Task("clerk", "clerk"),
    Task("risk", "risk", needs=("clerk",)),
    Task("cashier", "cashier", needs=("clerk", "risk")),
    Task("writer", "writer", needs=("clerk", "cashier")),
]


async def run(desk: Desk, prompt: Prompt) -> Result:
    @tool(context=True)
    async def handle_request(form: str, tool_context: ToolContext) -> str:
        """Check the request, carry out the decision and confirm it to the customer.

        Args:
            form: The contact form's JSON, unchanged.
        """
        # A tool must relay its Graph's interrupts itself. On resume it is called again from the
        # top, and finds what the Graph was waiting for in the coordinator's state.
        state = tool_context.agent.state
        key = tool_context.tool_use["toolUseId"].encode().hex()
        while True:
            task: Prompt = form
            if waiting := state.get(key):
                answer = tool_context.interrupt(waiting["ids"][0], reason=waiting["reason"])
                task = answers(waiting["ids"], answer)
            builder = graph_of(TASKS, lambda step: desk.agent(step.role))
            graph = builder.set_session_manager(desk.session(key)).build()
            context = tool_context.invocation_context
            result = await graph.invoke_async(task, invocation_context=context)
            if result.status != Status.INTERRUPTED:
                return str(result.results.get("writer", "The workflow stopped early."))
            ids = [interrupt.id for interrupt in result.interrupts]
            state.set(key, {"ids": ids, "reason": result.interrupts[0].reason})

    coordinator = desk.agent(
        "coordinator", tools=[handle_request], responsible_for=EVERY_STEP, session=desk.session()
    )
    return desk.checked(await coordinator.invoke_async(prompt, limits=LIMITS))
