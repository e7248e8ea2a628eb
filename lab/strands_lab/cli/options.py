"""Options that several commands share."""

import math
import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
from platformdirs import user_state_path

from strands_scenarios import BadInput

from ..catalog import DEFAULT_SCENARIO, PROJECT_SCENARIO, SCENARIOS, VARIANTS, WINDOW, Settings


class Number(click.FloatRange):
    """Click lets nan through, as it is neither above nor below any limit."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


Decorator = Callable[[Any], Any]
POSITIVE = click.IntRange(min=1)
SECONDS = Number(0, 10**7, min_open=True)
EXIT_STATUS = {"completed": 0, "skipped": 0, "failed": 1, "waiting": 3}
TYPED = "strands_patterns.typed"


def _all(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def formats(*names: str) -> Decorator:
    choice = click.Choice(["text", "json", *names])
    return click.option("--format", "form", type=choice, default="text", help="What to print.")


def output_file(name: str, help: str) -> Decorator:
    """Checked before the run, so that a paid run is not lost to a mistyped folder."""

    def check(ctx: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
        if path and not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise click.BadParameter(f"{path.parent} is not a folder that can be written to.")
        return path

    kind = click.Path(dir_okay=False, writable=True, path_type=Path)
    return click.option(name, type=kind, callback=check, help=help)


def variant(name: str) -> Decorator:
    entry, default, option = VARIANTS[name], getattr(Settings, name), name.replace("_", "-")
    where = " on ".join(filter(None, (entry.pattern, " or ".join(entry.scenarios))))
    is_for_any_task = name == "rules" or not where
    help = entry.help if is_for_any_task else f"{where}: {entry.help}"
    if isinstance(default, bool):
        names = f"--{option}/--no-{option}" if default else f"--{option}"
        return click.option(names, is_flag=True, default=default, help=help)
    kind = click.Choice(entry.choices) if entry.choices else str
    return click.option(f"--{option}", type=kind, default=default, metavar=entry.metavar, help=help)


inputs = click.argument("inputs", nargs=-1, metavar="[INPUT]...")
scenario = click.option(
    "--scenario",
    metavar="NAME",
    help=f"The task: your own .py file, or {', '.join(SCENARIOS)}. By default {DEFAULT_SCENARIO}.",
)
patterns = click.option(
    "--pattern", "wanted", multiple=True, metavar="NAME", help="Only this one. May be repeated."
)
state = click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    default=lambda: user_state_path("strands-patterns"),
    help="The folder of stored runs.",
)
window = click.option(
    "--context-window",
    type=POSITIVE,
    metavar="TOKENS",
    help=f"The model's window. The offline model's is {WINDOW:,}.",
)
model = _all(
    click.option(
        "--model",
        multiple=True,
        metavar="[ROLE=]SPEC",
        help="offline (the default), replay:FILE, bedrock:ID, anthropic:ID, openai:ID or "
        "ollama:ID. Repeat it with ROLE= for one role's.",
    ),
    click.option("--base-url", metavar="URL", help="The provider's endpoint."),
    window,
    click.option("--temperature", type=Number(0, 2), metavar="T", help="Of a real model."),
    click.option(
        "--max-output", type=POSITIVE, metavar="TOKENS", help="In one reply of a real model."
    ),
    click.option("--cache", is_flag=True, help="Turn the provider's prompt caching on."),
)
price = click.option(
    "--price",
    multiple=True,
    metavar="[ROLE=]MODEL",
    help="Give the cost in dollars, as at anthropic:claude-sonnet-4-5. "
    "Repeat it with ROLE= for one role's, or lead= for each pattern's lead.",
)
task_file = click.option(
    "--scenario",
    default=PROJECT_SCENARIO,
    show_default=True,
    metavar="FILE",
    help="Your task file.",
)
limits = _all(
    click.option("--max-turns", type=POSITIVE, metavar="N", help="Model calls in one run."),
    click.option("--max-tokens", type=POSITIVE, metavar="N", help="Tokens in one run."),
    click.option("--timeout", type=SECONDS, metavar="SECONDS", help="Time for one run."),
)
temporal = click.option(
    "--temporal",
    default=Settings.temporal,
    envvar="TEMPORAL_ADDRESS",
    show_default=True,
    metavar="HOST:PORT",
    help="The Temporal server.",
)
watch = click.option("--watch", is_flag=True, help="Show the run in time order, a line at a time.")
record = output_file("--record", "Save the model's replies, for --model replay:FILE.")
repeat = _all(
    click.option(
        "--repeat", type=click.IntRange(1, 1000), default=1, metavar="N", help="Run N times."
    ),
    click.option(
        "--parallel",
        type=click.IntRange(1, 64),
        metavar="N",
        help="Repeats at one time. By default 4 on a real model.",
    ),
)
requests = _all(
    click.option("--find", multiple=True, metavar="TEXT", help="Follow this text too."),
    click.option(
        "--call", "numbers", multiple=True, type=int, metavar="N", help="Print this request."
    ),
    click.option("--full", is_flag=True, help="Print every request."),
)
running = _all(inputs, scenario, model, limits, *map(variant, VARIANTS), temporal, state)


def by_role(values: Sequence[str]) -> dict[str, str]:
    """From values that may start with ROLE=. The key "" is for all other roles."""
    found = {}
    for value in values:
        role, equals, spec = value.partition("=")
        is_for_one = equals and ":" not in role
        found[role.strip() if is_for_one else ""] = spec.strip() if is_for_one else value
    return found


def fields_of(options: dict[str, Any]) -> dict[str, Any]:
    """The options under the names that `Settings` has."""
    fields = {name: value for name, value in options.items() if name != "model"}
    if roles := by_role(options.get("model", ())):
        fields |= {"model": roles.pop("", "offline"), "role_models": roles}
    return fields | {"rules": False} if fields.get("prompt") == "sop" else fields


def settings_of(options: dict[str, Any]) -> Settings:
    if options.get("engine") == "local":
        if is_given("temporal") and options["temporal"] != Settings.temporal:
            raise BadInput("--temporal goes with --engine temporal.")
        options = options | {"temporal": Settings.temporal}
    return Settings(**fields_of(options))


def is_given(name: str, context: click.Context | None = None) -> bool:
    source = (context or click.get_current_context()).get_parameter_source(name)
    return source == ParameterSource.COMMANDLINE


def command_line() -> str:
    """What the user typed, to show in a report. A long list of inputs is cut short."""
    words = click.get_current_context().meta[TYPED]
    first_option = next((n for n, word in enumerate(words) if word.startswith("-")), len(words))
    if first_option > 9:
        return f"strands-patterns {shlex.join(words[:4])} ... {shlex.join(words[first_option:])}"
    return f"strands-patterns {shlex.join(words)}"
