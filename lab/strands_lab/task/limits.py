"""Where a pattern cannot express a task at all, and what would change that."""

from strands_patterns.graph.plan import endless_loop

from .reading.example import Example
from .reading.order import cycle_in


def of_a_workflow(example: Example) -> str | None:
    if cycle := cycle_in(example.team, example.turns):
        return f"A DAG cannot express this task, which has a cycle: {' -> '.join(cycle)}."
    return None


def of_a_graph(example: Example) -> str | None:
    team = example.team
    if loop := endless_loop(team.listed):
        return (
            f"In a Graph, code ends a loop. Give the {' or the '.join(loop)} a `when` that says "
            "when to go round again."
        )
    if cycle := cycle_in(team, example.turns, may_loop=True):
        return (
            f"The work comes back to a role ({' -> '.join(cycle)}). In a Graph that takes a loop: "
            "roles that need one another, and a `when`."
        )
    for turn in (turn for turn in example.turns if turn.reply_basis):
        working = {step.role for step in turn.steps}
        if not any(working <= {name, *team.upstream[name]} for name in team.roles):
            last = sorted(n for n in working if not any(n in team.earlier[w] for w in working))
            return (
                "In a Graph the last role answers, and none comes after all the work. Add one that "
                f"needs the {' and the '.join(last)}."
            )
    return None
