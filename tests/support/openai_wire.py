"""An endpoint that speaks OpenAI's chat format, and answers from the offline policies."""

import json
from uuid import uuid4

from strands_scenarios.events import agents, policies
from strands_scenarios.refunds import policies as refunds
from strands_scenarios.refunds import prompts
from strands_testkit import Request
from strands_testkit.model.reply import tool_use
from strands_testkit.model.steps import parts_of

BY_PROMPT = {
    **{prompt: policies.POLICIES[role] for role, prompt in agents.PROMPTS.items()},
    **{prompt: refunds.POLICIES[role] for role, prompt in prompts.PROMPTS.items()},
}
# The wire has no status for a tool's result, so a failure is known by its words.
FAILURES = ("Error", "DENIED", "Not done", "Tool call cancelled")


def chat(http):
    request = request_of(json.loads(http.body))
    policy = next(p for prompt, p in BY_PROMPT.items() if request.system_prompt.startswith(prompt))
    deltas, finish = [], "stop"
    for index, part in enumerate(parts_of(policy(request))):
        if isinstance(part, str):
            deltas.append({"content": part})
            continue
        name, finish = part.name or request.output_tool, "tool_calls"
        function = {"name": name, "arguments": json.dumps(part.arguments)}
        deltas.append({"tool_calls": [{"index": index, "id": uuid4().hex, "function": function}]})
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    size = request.tokens
    usage = {"prompt_tokens": size, "completion_tokens": 10, "total_tokens": size + 10}
    chunks.append({"choices": [], "usage": usage})
    lines = [*map(json.dumps, chunks), "[DONE]"]
    return 200, "text/event-stream", "".join(f"data: {line}\n\n" for line in lines)


def request_of(body):
    system, messages = "", []
    for message in body["messages"]:
        content = message.get("content") or []
        texts = [content] if isinstance(content, str) else [part["text"] for part in content]
        blocks = [{"text": text} for text in texts]
        if message["role"] == "system":
            system += "".join(texts)
        elif message["role"] == "tool":
            status = "error" if "".join(texts).startswith(FAILURES) else "success"
            result = {"toolUseId": message["tool_call_id"], "content": blocks, "status": status}
            messages.append({"role": "user", "content": [{"toolResult": result}]})
        else:
            for made in message.get("tool_calls", ()):
                name, arguments = made["function"]["name"], made["function"]["arguments"]
                blocks.append(tool_use(made["id"], name, json.loads(arguments)))
            messages.append({"role": message["role"], "content": blocks})
    return Request(system, messages, [tool["function"] for tool in body.get("tools", ())])
