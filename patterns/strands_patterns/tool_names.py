"""What a lead calls the tools behind which its specialists stand."""

from collections import Counter
from collections.abc import Sequence

from strands_team import Role, in_order


def by_tool_name(roles: Sequence[Role]) -> dict[str, Role]:
    """Name each tool `ask_ROLE`. The SDK takes `a-b` and `a_b` for one name, so add a number."""
    seen: Counter[str] = Counter()
    names = {}
    for name in sorted(role.name for role in roles):
        seen[plain := name.replace("-", "_")] += 1
        names[name] = f"ask_{name}" if seen[plain] == 1 else f"ask_{name}_{seen[plain]}"
    return {names[role.name]: role for role in in_order(roles)}
