"""Names and options. The command line imports this, so it must not import Strands."""

from dataclasses import dataclass

PATTERNS = {
    "single": "one agent with all the tools",
    "agents-as-tools": "an orchestrator calls sub-agents as tools",
    "swarm": "peers choose their successor",
    "graph": "conditional edges, a bounded cycle, plain-Python nodes",
    "workflow": "a fixed DAG that an agent runs as one tool",
    "a2a": "a specialist served over HTTP, and its caller",
}
LEGACY = "workflow-legacy"
SCENARIOS = {
    "events": "web pages in, calendar out: wide work with heavy payloads",
    "refunds": "one request, several systems: sequential work that moves money",
}
OFFLINE_NOTE = "An offline run shows wiring, context and cost, not how well a real model reasons."


@dataclass(frozen=True)
class Settings:
    model: str = "offline"
    base_url: str | None = None
    context_window: int = 200_000
    max_turns: int | None = None
    max_tokens: int | None = None
    timeout: float | None = None
    rules: bool = True
    cedar: bool = False
    tools: str = "local"
    prompt: str = "short"
    remote: str | None = None
    engine: str = "local"
    temporal: str = "127.0.0.1:7233"
