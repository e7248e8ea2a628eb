"""Names the tools with which a lead agent calls its sub-agents."""

from collections import Counter
from collections.abc import Sequence

from strands_team import Role, in_order


def by_tool_name(roles: Sequence[Role]) -> dict[str, Role]:
    """Return each role under the name of its tool, which is `ask_ROLE`.

    Strands treats `a-b` and `a_b` as the same tool name, so the second of such a pair gets a
    number.
    """
    seen: Counter[str] = Counter()
    names = {}
    for name in sorted(role.name for role in roles):
        seen[plain := name.replace("-", "_")] += 1
        names[name] = f"ask_{name}" if seen[plain] == 1 else f"ask_{name}_{seen[plain]}"
    return {names[role.name]: role for role in in_order(roles)}
