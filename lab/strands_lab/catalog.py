"""The one table of patterns, scenarios and their variants.

The command line imports this to print its help, so it must not import Strands.
"""

from dataclasses import dataclass, field, fields
from importlib import import_module
from types import ModuleType
from typing import Any

from strands_scenarios import HAND_OVERS

OFFLINE_NOTE = "An offline run shows what agents receive, not how well a real model reasons."
WINDOW = 200_000


@dataclass(frozen=True)
class Pattern:
    summary: str
    trade_off: str
    """The pattern's main advantage or drawback, apart from cost and time."""


PATTERNS = {  # Simplest first, because the simpler pattern wins a tie.
    "single": Pattern(
        "one agent with all the tools", "no agents to connect, and nothing lost between them"
    ),
    "agents-as-tools": Pattern(
        "a lead calls sub-agents as tools", "the model decides what to delegate"
    ),
    "swarm": Pattern(
        "each agent chooses which agent runs next",
        "the agents decide the order, and facts can get lost",
    ),
    "graph": Pattern(
        "your code picks the route, with branches, loops and plain-Python nodes",
        "code decides the routes and the retries",
    ),
    "workflow": Pattern(
        "fixed steps with no loop (a DAG), which an agent runs as one tool",
        "the same steps every time",
    ),
    "a2a": Pattern(
        "one agent calls another over HTTP, with the A2A protocol",
        "another team can deploy one of the agents",
    ),
}
ONE_AGENT, ACROSS_TEAMS = "single", "a2a"
WITH_EACH = "graph", "workflow"
"""The patterns in which code gives each of a role's items a fresh agent."""
LEADS = "assistant", "orchestrator", "router", "coordinator"
"""The agents that the patterns add to a user's roles."""
LEAD = "lead"
"""The name that `--price` accepts for whichever of the LEADS a pattern has."""
ON_REQUEST = {
    "workflow-legacy": "the same steps on Strands' deprecated workflow tool (events only)"
}
"""Patterns that run only when they are named."""


@dataclass(frozen=True)
class Scenario:
    summary: str
    module: str
    """Its module in `strands_lab.scenarios`, which defines `load` and `samples`."""
    shape: str | None = None
    """Its name in `choose --shape`. The module must then define `sized`."""
    service: str | None = None
    """The name of its agent in `serve`. The module must then define `service`."""
    formats: tuple[str, ...] = ()
    """Extra values for `run --format`, which its job can export."""
    on_request: bool = False
    """Whether it runs only when `--scenario` names it."""
    is_a_file: bool = False
    """Whether `compare --scenario` runs all its cases, as it does for a user's task file."""


SCENARIOS = {
    "events": Scenario(
        "turn web pages into a calendar (many large, independent inputs)",
        "events",
        shape="wide",
        service="extractor",
        formats=("ics",),
    ),
    "refunds": Scenario(
        "handle a refund request (steps in sequence, one of which pays money)",
        "refunds",
        shape="sequential",
        service="risk",
    ),
    "oncall": Scenario(
        "handle an incident over several turns (large logs, a secret and an approval)",
        "bundled_task",
        is_a_file=True,
    ),
    "article": Scenario(
        "read sources in parallel, write an article, revise it once and publish it",
        "bundled_task",
        is_a_file=True,
    ),
    "memory": Scenario(
        "five ways for one agent to remember a long conversation", "memory", on_request=True
    ),
}
DEFAULT_SCENARIO = WORKER_SCENARIO = "events"
PROJECT_SCENARIO = "oncall"
"""The task that `new` uses when it is given no file."""
STORED_SCENARIO = "refunds"
"""The scenario of a stored run whose record does not name one."""


def scenario_module(name: str) -> ModuleType:
    """Import a scenario's module. A name that is not in SCENARIOS is treated as a task file."""
    module = SCENARIOS[name].module if name in SCENARIOS else "task_file"
    return import_module(f"{__package__}.scenarios.{module}")


@dataclass(frozen=True)
class Variant:
    help: str
    choices: tuple[str, ...] = ()
    metavar: str | None = None
    scenarios: tuple[str, ...] = ()
    """The scenarios that the option applies to. If this is empty, each job decides."""
    pattern: str | None = None
    extra: str | None = None


def _variant(default: Any, help: str, *choices: str, **where: Any) -> Any:
    return field(default=default, metadata={"variant": Variant(help, choices, **where)})


@dataclass(frozen=True)
class Settings:
    """The settings of a run. Each field holds the command-line option of the same name."""

    model: str = "offline"
    base_url: str | None = None
    context_window: int | None = None
    max_turns: int | None = None
    max_tokens: int | None = None
    timeout: float | None = None
    role_models: dict[str, str] = field(default_factory=dict)
    temperature: float | None = None
    max_output: int | None = None
    cache: bool = False
    temporal: str = "127.0.0.1:7233"

    rules: bool = _variant(
        True,
        "Turn the task's rules on or off. A rule is code that blocks a wrong call, requires a "
        "step or hides a secret. They are on by default.",
        scenarios=("events", "refunds"),
    )
    hand_over: str = _variant(
        "typical",
        "How much the offline model passes on to another agent: only the values that are "
        "needed, a report of typical length (the default), or whole tool results.",
        *HAND_OVERS,
    )
    cedar: bool = _variant(
        False,
        "Also enforce the refund limit with a Cedar policy.",
        scenarios=("refunds",),
        extra="cedar",
    )
    tools: str = _variant(
        "local",
        "Use local tools (the default), or get them from an MCP server.",
        "local",
        "mcp",
        scenarios=("refunds",),
        pattern="single",
    )
    prompt: str = _variant(
        "short",
        "sop replaces the rules with a long standard operating procedure in the prompt.",
        *("short", "sop"),
        scenarios=("refunds",),
        pattern="single",
    )
    remote: str | None = _variant(
        None,
        "Call the A2A service at this URL, instead of starting one.",
        metavar="URL",
        scenarios=("events", "refunds"),
        pattern="a2a",
    )
    engine: str = _variant(
        "local",
        "Run the steps in this process (the default), or on Temporal.",
        *("local", "temporal"),
        scenarios=("events",),
        pattern="workflow",
        extra="temporal",
    )

    def model_of(self, role: str) -> str:
        return self.role_models.get(role, self.model)

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys([self.model, *self.role_models.values()]))

    @property
    def is_offline(self) -> bool:
        return self.models == ["offline"]

    @property
    def is_live(self) -> bool:
        """Whether a provider is called, so that time is measured and runs are paid for."""
        return any(spec != "offline" and not spec.startswith("replay:") for spec in self.models)

    def words(self, *names: str) -> list[str]:
        """Return the command-line arguments that reproduce the named settings, or all of them."""
        words = []
        for name in names or (setting.name for setting in fields(self)):
            value, option = getattr(self, name), name.replace("_", "-")
            if name == "role_models":
                words += [w for role, spec in value.items() for w in ("--model", f"{role}={spec}")]
            elif value == getattr(Settings, name):
                continue
            elif isinstance(value, bool):
                words.append(f"--{option}" if value else f"--no-{option}")
            else:
                words += [f"--{option}", str(value)]
        return words


VARIANTS: dict[str, Variant] = {
    f.name: f.metadata["variant"] for f in fields(Settings) if f.metadata
}
