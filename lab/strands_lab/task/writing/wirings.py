"""Generates a project's `team.py`: one pattern, written out with the names of the user's roles.

The prompts and helpers are copied from that pattern's own source, so that the project makes the
same requests that `compare` measured.
"""

import ast
import inspect
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from symtable import SymbolTable, symtable
from types import ModuleType
from typing import Any

from strands_patterns import for_each
from strands_patterns.graph.plan import SPARE_RUNS, Plan
from strands_patterns.tool_names import by_tool_name
from strands_team import Role, in_order

from ...engine.job import wiring
from ..reading.shape import Shape
from .graph_source import Conditions, graph_lines, requirements
from .literals import Expression, named
from .scripts import literal, source
from .templating import rendered

_STANDARD = {
    "import asyncio": ["asyncio"],
    "import math": ["math"],
    "from collections import": ["defaultdict"],
    "from collections.abc import": ["Callable", "Collection", "Iterable", "Mapping", "Sequence"],
    "from functools import": ["partial"],
    "from typing import": ["Any", "Literal"],
}
_INSTALLED = {
    "from pydantic import": ["BaseModel", "field_validator"],
    "from strands import": ["Agent", "ToolContext", "tool"],
    "from strands.agent import": ["AgentResult"],
    "from strands.hooks import": ["AfterNodeCallEvent", "AfterToolsEvent", "BeforeInvocationEvent"],
    "from strands.models.model import": ["Model"],
    "from strands.multiagent import": ["GraphBuilder", "Swarm"],
    "from strands.multiagent.base import": [
        "MultiAgentBase",
        "MultiAgentResult",
        "NodeResult",
        "Status",
    ],
    "from strands.multiagent.graph import": ["Graph", "GraphState"],
    "from strands.telemetry.metrics import": ["EventLoopMetrics"],
    "from strands.types.tools import": ["AgentTool"],
    "from strands_team.servers.a2a import": ["over_a2a"],
}


def team_file(
    pattern: str, roles: Sequence[Role], shape: Shape, roles_module: str = "roles"
) -> str:
    module, roles = wiring(pattern, "team"), in_order(roles)
    tools = [named(f"{literal(name)}: ", role.name) for name, role in by_tool_name(roles).items()]
    values: dict[str, Any] = {
        "module": module,
        "copy": partial(_copy, module),
        "wrap": lambda *given: source(Expression(*given)).replace("\n", "\n    "),
        "roles": roles,
        "names": [role.name for role in roles],
        "identifier": (identifier := _identifiers(roles)),
        "for_each": _for_each(),
        "spare_runs": SPARE_RUNS,
        "has_types": any("structured_output_model" in role.options for role in roles),
        "delegates": shape.delegates,
        "is_a2a": pattern == "a2a",
        "tool_table": source(Expression("SUB_AGENTS = {", tools, "}")),
    }
    if pattern == "graph":
        plan = Plan(roles, shape.routes, shape.answers, shape.checkers)
        conditions = Conditions(plan, identifier)
        values |= {"plan": plan, "conditions": conditions, "requirements": requirements(plan)}
        values["graph_lines"] = graph_lines(plan, conditions.name_for)
    template = "lead" if pattern in ("agents-as-tools", "a2a") else pattern
    body = rendered(f"teams/{template}.py", **values)
    used = set(_global_names(symtable(body, "team.py", "exec")))
    head = [
        f'"""{inspect.getdoc(module)}"""',
        _imports(_STANDARD, used),
        _imports(_INSTALLED, used),
        f"from {roles_module} import INSTRUCTIONS, ROLES",
        "ROLE = {role.name: role for role in ROLES}",
    ]
    return "\n\n".join([*head, body])


def _identifiers(roles: Sequence[Role]) -> dict[str, str]:
    """Return each role's name as the start of a function's name."""
    seen: Counter[str] = Counter()
    found = {}
    for role in roles:
        seen[plain := role.name.replace("-", "_")] += 1
        found[role.name] = plain if seen[plain] == 1 else f"{plain}__{seen[plain]}"
    return found


def _copy(module: ModuleType, name: str, *, comment: bool = True) -> str:
    """Return the source of a function, a class or a constant, with the comment above that."""
    if callable(value := getattr(module, name)):
        return inspect.getsource(value).rstrip()
    text = inspect.getsource(module)
    for node in ast.parse(text).body:
        own = ast.get_source_segment(text, node) or ""
        if isinstance(node, ast.Assign | ast.AnnAssign) and re.match(rf"{name}\b", own):
            above = r"(?:^#.*\n)*" if comment else ""
            return str(re.findall(above + re.escape(own), text, re.MULTILINE)[0])
    raise LookupError(name)


def _for_each() -> str:
    constants = "\n".join(_copy(for_each, name) for name in ("AT_ONCE", "ITEM"))
    return f"{constants}\n\n\n{_copy(for_each, 'ForEach')}"


def _global_names(scope: SymbolTable) -> Iterator[str]:
    yield from (name.get_name() for name in scope.get_symbols() if name.is_global())
    for inner in scope.get_children():
        yield from _global_names(inner)


def _imports(sources: dict[str, list[str]], used: set[str]) -> str:
    lines = []
    for start, names in sources.items():
        if wanted := [name for name in names if name in used]:
            lines.append(f"{start} {', '.join(wanted)}" if start.startswith("from") else start)
    return "\n".join(lines)
