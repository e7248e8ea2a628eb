"""A project's `team.py`: one pattern, spelt out with the names of the user's roles.

Its prompts and its small functions are taken from that pattern's own `team.py`, so that the project
makes the requests which `compare` measured.
"""

import ast
import inspect
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from textwrap import indent
from types import ModuleType

from strands_patterns.graph.layout import ROUTER, START, Layout
from strands_team import Role, in_order

from ...engine.job import wiring
from ..reading.shape import Shape
from .literals import Code, Made, named
from .scripts import literal, source

_IMPORTS = {
    "import math": ["math"],
    "": [],
    "from strands import": ["Agent"],
    "from strands.multiagent import": ["Fixed", "GraphBuilder", "Swarm"],
    "from strands.multiagent.graph import": ["Graph"],
    "from strands.types.tools import": ["AgentTool"],
    "from strands.vended_tools.subagent import": ["make_subagent"],
    "from strands_team import": [
        *("Cast", "Each", "HandOffOrReply", "Role", "Start"),
        *("all_done", "graph_as_tool", "reply_to_user", "router", "when"),
    ],
    "from strands_team.servers.a2a import": ["over_a2a"],
}


@dataclass
class _Team:
    gives: str
    lines: list[str]
    functions: list[str] = field(default_factory=list)
    """More of them, beside `team`."""


def team_file(pattern: str, roles: Sequence[Role], shape: Shape) -> str:
    module, ordered = wiring(pattern, "team"), in_order(roles)
    spell = {"single": _single, "swarm": _swarm, "graph": _graph, "workflow": _workflow}
    team = spell.get(pattern, _with_a_lead)(module, ordered, shape)
    body = _function(f"team(agent: Cast) -> {team.gives}", team.lines, _FOR_EACH_MESSAGE)
    functions = "\n\n\n".join([*team.functions, body])
    used = {node.id for node in ast.walk(ast.parse(functions)) if isinstance(node, ast.Name)}
    head = [f'"""{inspect.getdoc(module)}"""', _imports(used), *_constants(module, used)]
    return "\n\n".join(head) + f"\n\n\n{functions}\n"


_FOR_EACH_MESSAGE = "Called for each message. `agent` makes a fresh agent of a role in roles.py."


def _single(module: ModuleType, roles: Sequence[Role], shape: Shape) -> _Team:
    merged = Made("assistant = agent.merged(", ["assistant", [role.name for role in roles]])
    turns = module.TURNS_FOR_A_ROLE * len(roles)
    return _Team("Agent", [source(merged), f"return agent(assistant, to_user=True, turns={turns})"])


def _with_a_lead(module: ModuleType, roles: Sequence[Role], shape: Shape) -> _Team:
    as_tool, prompt = ("delegate", "PICK") if shape.delegates else ("specialist", "LEAD")
    tools = [Made(f"{as_tool}(", [Code("agent"), role.name]) for role in roles]
    lead = f'return agent(Role("orchestrator", {prompt}, tools), to_user=True)'
    return _Team("Agent", [source(named("tools = ", tools)), lead], [_copy(module, as_tool)])


def _swarm(module: ModuleType, roles: Sequence[Role], shape: Shape) -> _Team:
    members = [Made("member(", [Code("agent"), role.name]) for role in roles]
    most = len(roles) + module.MAX_HANDOFFS
    lines = [
        source(named("members = ", members)),
        "return Swarm(",
        "    members,  # The first takes each message.",
        f"    max_handoffs={most},",
        f"    max_iterations={most},",
        "    node_timeout=math.inf,  # By default 300 s. Put your deadline around `send`.",
        "    execution_timeout=math.inf,",
        ")",
    ]
    return _Team("Swarm", lines, [_copy(module, "member")])


def _graph(module: ModuleType, roles: Sequence[Role], shape: Shape) -> _Team:
    layout, lines = Layout(roles, shape.routes, shape.checkers), ["graph = GraphBuilder()"]
    if ROUTER in layout.entry_points:
        lines.append(_node(Code("agent(router(agent), to_user=True)"), ROUTER))
    if START in layout.entry_points:
        lines.append(_node(Code("Start()"), START))
    for node in layout.nodes:
        followers = literal(", ".join(node.followers))
        prompt = f"{'EITHER' if node.may_answer else 'REPORT'}.format({followers})"
        given = [Code(prompt if node.followers else "ANSWER")]
        given += [Code("to_user=True")] if node.may_answer else []
        lines.append(_node(_worker(node.name, node.has_items, given), node.name))
    for edge in layout.edges:
        condition = Made("when(", [edge.to, *([] if edge.passes_on else [Code("passes_on=False")])])
        lines.append(_edge(edge.source, edge.to, None if edge.is_plain else condition))
    lines += [f"graph.set_entry_point({literal(name)})" for name in layout.entry_points]
    return _Team("Graph", [*lines, _built(layout.most_runs)])


def _workflow(module: ModuleType, roles: Sequence[Role], shape: Shape) -> _Team:
    lines = ["graph = GraphBuilder()"]
    lines += [_node(_worker(r.name, bool(r.each), [Code("REPORT")]), r.name) for r in roles]
    for role in roles:
        condition = Made("all_done(", role.needs) if len(role.needs) > 1 else None
        lines += [_edge(need, role.name, condition) for need in role.needs]
    workflow = _function("workflow(agent: Cast) -> Graph", [*lines, _built(len(roles))])
    team = [
        "does = DOES + agent.roster()",
        'run_workflow = graph_as_tool(lambda: workflow(agent), "run_workflow", does)',
        'return agent(Role("coordinator", LEAD, [run_workflow]), to_user=True)',
    ]
    return _Team("Agent", team, [workflow])


def _worker(name: str, has_items: bool, given: Sequence[Code]) -> Made:
    if has_items:
        return Made("Each(", [Code("agent"), name, *given])
    return Made("agent(", [name, *given])


def _node(worker: Made | Code, name: str) -> str:
    return source(Made("graph.add_node(", [worker, name]))


def _edge(start: str, to: str, condition: Made | None) -> str:
    given = [named("condition=", condition)] if condition else []
    return source(Made("graph.add_edge(", [start, to, *given]))


def _built(most_runs: int) -> str:
    return f"return graph.set_max_node_executions({most_runs}).build()"


def _function(signature: str, lines: Sequence[str], doc: str = "") -> str:
    body = [f'"""{doc}"""', *lines] if doc else lines
    return f"def {signature}:\n" + indent("\n".join(body), "    ")


def _copy(module: ModuleType, function: str) -> str:
    return inspect.getsource(getattr(module, function)).rstrip()


def _imports(used: set[str]) -> str:
    lines = []
    for start, names in _IMPORTS.items():
        if not start or (wanted := [name for name in names if name in used]):
            lines.append(f"{start} {', '.join(wanted)}" if start.startswith("from") else start)
    return "\n".join(lines).strip()


def _constants(module: ModuleType, used: set[str]) -> Iterator[str]:
    """Each with the comment above it."""
    text, found = inspect.getsource(module), []
    for node in (node for node in ast.parse(text).body if isinstance(node, ast.Assign)):
        if ast.unparse(node.targets[0]) in used:
            own = re.escape(ast.get_source_segment(text, node) or "")
            found += re.findall(rf"(?:^#.*\n)*{own}", text, re.MULTILINE)
    yield from ["\n".join(found)] if found else ()
