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
    """A FloatRange that rejects nan.

    Click accepts nan, as it is neither above nor below a limit.
    """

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
    return click.option("--format", "form", type=choice, default="text", help="The output format.")


def output_file(name: str, help: str) -> Decorator:
    """Return an option for a file to write.

    The folder is checked before the run, so that a paid run is not lost to a typing mistake.
    """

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
    help = entry.help if is_for_any_task else f"{entry.help} Only for {where}."
    if isinstance(default, bool):
        names = f"--{option}/--no-{option}" if default else f"--{option}"
        return click.option(names, is_flag=True, default=default, help=help)
    kind = click.Choice(entry.choices) if entry.choices else str
    return click.option(f"--{option}", type=kind, default=default, metavar=entry.metavar, help=help)


inputs = click.argument("inputs", nargs=-1, metavar="[INPUT]...")
scenario = click.option(
    "--scenario",
    metavar="NAME",
    help="The task to run: your own task file (.py), or a bundled task "
    f"({', '.join(SCENARIOS)}). An INPUT with no --scenario is for {DEFAULT_SCENARIO}.",
)
patterns = click.option(
    "--pattern",
    "wanted",
    multiple=True,
    metavar="NAME",
    help="Run only this pattern. May be repeated.",
)
state = click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    default=lambda: user_state_path("strands-patterns"),
    help="The folder where runs are stored, so that they can be continued later.",
)
window = click.option(
    "--context-window",
    type=POSITIVE,
    metavar="TOKENS",
    help="The size of the model's context window. For the offline model the default is "
    f"{WINDOW:,}.",
)
model = _all(
    click.option(
        "--model",
        multiple=True,
        metavar="[ROLE=]SPEC",
        help="The model to use: offline (the default), replay:FILE, bedrock:ID, anthropic:ID, "
        "openai:ID or ollama:ID. To give one role another model, repeat it as ROLE=SPEC.",
    ),
    click.option(
        "--base-url", metavar="URL", help="Call the provider at this URL, such as a local server's."
    ),
    window,
    click.option("--temperature", type=Number(0, 2), metavar="T", help="The sampling temperature."),
    click.option(
        "--max-output",
        type=POSITIVE,
        metavar="TOKENS",
        help="The most tokens that the model may write in one reply.",
    ),
    click.option("--cache", is_flag=True, help="Turn the provider's prompt caching on."),
)
price = click.option(
    "--price",
    multiple=True,
    metavar="[ROLE=]MODEL",
    help="Show costs in dollars at this model's prices, such as anthropic:claude-sonnet-4-5. "
    "Repeat it as ROLE=MODEL to price one role, or as lead=MODEL for each pattern's lead agent.",
)
task_file = click.option(
    "--scenario",
    default=PROJECT_SCENARIO,
    show_default=True,
    metavar="FILE",
    help="Your task file, or the name of a bundled one.",
)
limits = _all(
    click.option(
        "--max-turns", type=POSITIVE, metavar="N", help="Stop a run after this many model calls."
    ),
    click.option(
        "--max-tokens", type=POSITIVE, metavar="N", help="Stop a run after this many tokens."
    ),
    click.option(
        "--timeout", type=SECONDS, metavar="SECONDS", help="Stop a run after this many seconds."
    ),
)
temporal = click.option(
    "--temporal",
    default=Settings.temporal,
    envvar="TEMPORAL_ADDRESS",
    show_default=True,
    metavar="HOST:PORT",
    help="The address of the Temporal server.",
)
watch = click.option("--watch", is_flag=True, help="Show who told whom what, one line at a time.")
record = output_file(
    "--record", "Save the model's requests and replies, for `view` or --model replay:FILE."
)
repeat = _all(
    click.option(
        "--repeat",
        type=click.IntRange(1, 1000),
        default=1,
        metavar="N",
        help="Run N times, and report the pass rate.",
    ),
    click.option(
        "--parallel",
        type=click.IntRange(1, 64),
        metavar="N",
        help="How many repeats run at once. The default is 4 on a real model.",
    ),
)
requests = _all(
    click.option(
        "--find",
        multiple=True,
        metavar="TEXT",
        help="Show which agents saw this text. May be repeated.",
    ),
    click.option(
        "--call",
        "numbers",
        multiple=True,
        type=int,
        metavar="N",
        help="Print model call N in full. May be repeated.",
    ),
    click.option("--full", is_flag=True, help="Print every model call in full."),
)
running = _all(inputs, scenario, model, limits, *map(variant, VARIANTS), temporal, state)


def by_role(values: Sequence[str]) -> dict[str, str]:
    """Parse values of the form [ROLE=]SPEC into a dict. The key "" is for all other roles."""
    found = {}
    for value in values:
        role, equals, spec = value.partition("=")
        is_for_one = equals and ":" not in role
        found[role.strip() if is_for_one else ""] = spec.strip() if is_for_one else value
    return found


def fields_of(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options under the field names of `Settings`."""
    fields = {name: value for name, value in options.items() if name != "model"}
    if roles := by_role(options.get("model", ())):
        fields |= {"model": roles.pop("", "offline"), "role_models": roles}
    return fields | {"rules": False} if fields.get("prompt") == "sop" else fields


def settings_of(options: dict[str, Any]) -> Settings:
    if options.get("engine") == "local":
        if is_given("temporal") and options["temporal"] != Settings.temporal:
            raise BadInput("--temporal can be used only with --engine temporal.")
        options = options | {"temporal": Settings.temporal}
    return Settings(**fields_of(options))


def is_given(name: str, context: click.Context | None = None) -> bool:
    source = (context or click.get_current_context()).get_parameter_source(name)
    return source == ParameterSource.COMMANDLINE


def command_line() -> str:
    """Return the command as typed, for the HTML page. A long list of inputs is shortened."""
    words = click.get_current_context().meta[TYPED]
    first_option = next((n for n, word in enumerate(words) if word.startswith("-")), len(words))
    if first_option > 9:
        return f"strands-patterns {shlex.join(words[:4])} ... {shlex.join(words[first_option:])}"
    return f"strands-patterns {shlex.join(words)}"
