"""Explains why a pattern cannot express a task at all, and what the user could change."""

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
            f"In a Graph, this loop would never end. Give the {' or the '.join(loop)} a `when` "
            "condition that is true only while another iteration is needed."
        )
    if cycle := cycle_in(team, example.turns, may_loop=True):
        return (
            f"The work comes back to a role ({' -> '.join(cycle)}). A Graph needs a loop for "
            "that. List these roles in each other's `needs`, and give one a `when` condition "
            "that ends the loop."
        )
    for turn in (turn for turn in example.turns if turn.reply_basis):
        working = {step.role for step in turn.steps}
        if not any(working <= {name, *team.upstream[name]} for name in team.roles):
            last = sorted(n for n in working if not any(n in team.earlier[w] for w in working))
            return (
                "In a Graph the last role answers the user, but here no role comes after all the "
                f"others. Add one that needs the {' and the '.join(last)}."
            )
    return None
