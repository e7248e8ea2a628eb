"""Helpers with which an edge's condition reads a Graph's state.

`strands-patterns new` copies the ones that a project needs.
"""

from collections.abc import Collection, Iterable, Sequence

from strands.multiagent.graph import GraphState


def reports(state: GraphState, names: Iterable[str]) -> dict[str, str]:
    """Return the input for a `when` or `each`: the user's message, and each role's report."""
    blocks = [{"text": state.task}] if isinstance(state.task, str) else state.task
    found = dict.fromkeys(names, "")
    found["user"] = "\n".join(str(block.get("text")) for block in blocks if "text" in block)
    for name, node in state.results.items():
        found[name] = "\n".join(str(result).strip() for result in node.get_agent_results())
    return found


def has_finished(state: GraphState, *names: str) -> bool:
    return all(name in state.results for name in names)


def has_new_input(state: GraphState, name: str, *parents: str) -> bool:
    """Return whether any of the parents has finished since the named node last ran."""
    for node in reversed(state.execution_order):
        if node.node_id == name or node.node_id in parents:
            return node.node_id in parents
    return False


def has_heard_back(state: GraphState, name: str, *others: str) -> bool:
    """Return whether all the others have finished since the named node last ran, if it has."""
    return name not in state.results or all(has_new_input(state, name, one) for one in others)


def route(state: GraphState) -> list[str]:
    """Return the roles that the router chose for this message."""
    [result] = state.results["router"].get_agent_results()
    return getattr(result.structured_output, "roles", [])


def on_route(state: GraphState, *names: str) -> list[str]:
    """Return the given roles that the router chose for this message."""
    return [name for name in names if name in route(state)]


def require(
    roles: Collection[str], name: str, one_of: Sequence[str], after: Sequence[str] = ()
) -> None:
    """Raise an error, so that the router retries, if it chose a role without its dependency."""
    applies = name in roles and (not after or any(other in roles for other in after))
    if applies and not any(other in roles for other in one_of):
        raise ValueError(f"{name} depends on {' or '.join(one_of)}. Add that, or drop {name}.")
