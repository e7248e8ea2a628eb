"""The one table of patterns, scenarios and their variants.

The command line imports this to print its help, so it must not import Strands.
"""

from dataclasses import dataclass, field, fields
from importlib import import_module
from types import ModuleType
from typing import Any

from strands_scenarios import HAND_OVERS

OFFLINE_NOTE = "An offline run shows wiring, context and cost, not how well a real model reasons."
WINDOW = 200_000


@dataclass(frozen=True)
class Pattern:
    summary: str
    trade: str
    """What it gives, apart from its figures."""


PATTERNS = {  # The simplest first, which is how a tie is settled.
    "single": Pattern("one agent with all the tools", "nothing to wire or to lose on the way"),
    "agents-as-tools": Pattern(
        "a lead calls sub-agents as tools", "the model decides what to delegate"
    ),
    "swarm": Pattern("peers choose their successor", "peers decide the order; facts can get lost"),
    "graph": Pattern(
        "conditional edges, a bounded cycle, plain-Python nodes",
        "code decides the routes and the retries",
    ),
    "workflow": Pattern("a fixed DAG that an agent runs as one tool", "the same steps every time"),
    "a2a": Pattern(
        "a specialist served over HTTP, and its caller", "a part can be deployed by another team"
    ),
}
ONE_AGENT, ACROSS_TEAMS = "single", "a2a"
WITH_EACH = "graph", "workflow"
"""The patterns in which code gives each of a role's items a fresh agent."""
LEADS = "assistant", "orchestrator", "router", "coordinator"
"""The agents that the patterns add to a user's roles."""
LEAD = "lead"
"""For --price: whichever of those a pattern has."""
ON_REQUEST = {"workflow-legacy": "the same tasks on the deprecated tool (events only)"}
"""Patterns that run only when they are named."""


@dataclass(frozen=True)
class Scenario:
    summary: str
    module: str
    """In `lab.scenarios`. It has `load` and `samples`, and whatever the fields below ask for."""
    shape: str | None = None
    """What `choose --shape` calls such work. It needs `sized`."""
    service: str | None = None
    """What `serve` calls its agent. It needs `service`."""
    formats: tuple[str, ...] = ()
    """Further formats of `run`, which its job exports."""
    on_request: bool = False
    """It runs only when it is named."""
    is_a_file: bool = False
    """Like a user's file, it is compared on all its cases when it is named."""


SCENARIOS = {
    "events": Scenario(
        "web pages in, calendar out: wide work with heavy payloads",
        "events",
        shape="wide",
        service="extractor",
        formats=("ics",),
    ),
    "refunds": Scenario(
        "one request, several systems: sequential work that moves money",
        "refunds",
        shape="sequential",
        service="risk",
    ),
    "oncall": Scenario(
        "an incident over several turns: heavy logs, a secret and an approval",
        "bundled_task",
        is_a_file=True,
    ),
    "article": Scenario(
        "sources read in parallel, a draft that is sent back once, and a publish",
        "bundled_task",
        is_a_file=True,
    ),
    "memory": Scenario(
        "five ways for one agent to carry a long conversation", "memory", on_request=True
    ),
}
DEFAULT_SCENARIO = WORKER_SCENARIO = "events"
PROJECT_SCENARIO = "oncall"
"""What `new` starts from when it is given no file."""
STORED_SCENARIO = "refunds"
"""Of a stored run that names none."""


def scenario_module(name: str) -> ModuleType:
    """Any name that is not in the table is taken for a user's file."""
    module = SCENARIOS[name].module if name in SCENARIOS else "task_file"
    return import_module(f"{__package__}.scenarios.{module}")


@dataclass(frozen=True)
class Variant:
    help: str
    choices: tuple[str, ...] = ()
    metavar: str | None = None
    scenarios: tuple[str, ...] = ()
    """Those that it applies to. With none, each job says whether it does."""
    pattern: str | None = None
    extra: str | None = None


def _variant(default: Any, help: str, *choices: str, **where: Any) -> Any:
    return field(default=default, metadata={"variant": Variant(help, choices, **where)})


@dataclass(frozen=True)
class Settings:
    """How to run. Each field is the option of that name."""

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

    rules: bool = _variant(True, "The task's rules. Default: on.", scenarios=("events", "refunds"))
    hand_over: str = _variant(
        "typical", "What the offline model passes on to a colleague.", *HAND_OVERS
    )
    cedar: bool = _variant(
        False, "Enforce the refund limit with Cedar as well.", scenarios=("refunds",), extra="cedar"
    )
    tools: str = _variant(
        "local", "Where its tools are.", "local", "mcp", scenarios=("refunds",), pattern="single"
    )
    prompt: str = _variant(
        "short",
        "sop is a long procedure in place of the rules.",
        *("short", "sop"),
        scenarios=("refunds",),
        pattern="single",
    )
    remote: str | None = _variant(
        None,
        "Call this running service.",
        metavar="URL",
        scenarios=("events", "refunds"),
        pattern="a2a",
    )
    engine: str = _variant(
        "local",
        "What runs the DAG.",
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
        """The options that give these settings: the named ones, or all."""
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
