"""A first test with no script: what each agent does, and the script that would do the same."""

import re
from collections.abc import Sequence

from .calls import ModelCall
from .request import Request
from .schemas import example, schema_of
from .steps import HANDOFF, Step, ToolCall, call, handoff, output


def every_tool(request: Request) -> Step:
    """Call each tool once, hand off to a colleague who has not worked yet, and then answer."""
    starts = [
        n
        for n, m in enumerate(request.messages)
        if m["role"] == "user" and "text" in m["content"][0]
    ]
    made = {
        use.name for use in Request("", request.messages[starts[-1] if starts else 0 :]).results()
    }
    specs = {spec["name"]: schema_of(spec) for spec in request.tool_specs}
    for name, schema in specs.items():
        if name not in (*made, HANDOFF, request.output_tool) and not request.tool_choice:
            return call(name, **example({**schema, "type": "object"}))
    if HANDOFF in specs and HANDOFF not in made:
        worked = re.search(r"Previous agents who worked on this: (.*)", request.prompt)
        for name in re.findall(r"^Agent name: (.+?)\.(?: Agent desc|$)", request.prompt, re.M):
            if name not in (worked[1].split(" → ") if worked else ()):
                return handoff(name, "Over to you.")
    if request.output_tool and request.output_tool not in made:
        return output(**example(specs[request.output_tool]))
    if request.output_tool:
        raise ValueError(f"no {request.output_tool} could be made up. Give this agent a script")
    return "Done."


def result_for(tool: str) -> str:
    return f"The result of {tool}."


def script_of(calls: Sequence[ModelCall], agents: Sequence[str]) -> str:
    """Python to paste in place of `offline.auto()`."""
    lines = []
    for agent in agents:
        steps = [_step(made) for made in calls if made.agent == agent and made.reply]
        lines += ["offline.script(", *(f"    {part}," for part in (repr(agent), *steps)), ")"]
    return "\n".join(lines)


def _step(made: ModelCall) -> str:
    assert made.reply
    if not made.tool_uses:
        return repr(made.reply.content[0]["text"])
    [use] = made.tool_uses
    step = ToolCall(use.name, use.arguments)
    if use.name == HANDOFF:
        return f"handoff({use.arguments['agent_name']!r}, {use.arguments['message']!r})"
    if use.name == made.request.output_tool:
        return f"output({step.written()})"
    stub = f".returns({use.result!r})" * (use.result == result_for(use.name))
    return f"call({', '.join(filter(None, (repr(use.name), step.written())))}){stub}"
