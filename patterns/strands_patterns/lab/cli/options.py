"""Options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from platformdirs import user_state_path

from ..settings import Settings

Decorator = Callable[[Any], Any]
POSITIVE = click.IntRange(min=1)
SECONDS = click.FloatRange(0, 10**7, min_open=True)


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


inputs = click.argument("inputs", nargs=-1, metavar="[INPUT]...")
scenario = click.option(
    "--scenario", metavar="NAME", help="events (the default), refunds, or your own task's .py file."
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
    default=Settings.context_window,
    show_default=True,
    metavar="TOKENS",
    help="Of the offline model.",
)
model = _all(
    click.option(
        "--model",
        default="offline",
        metavar="SPEC",
        help="offline (the default), replay:FILE, bedrock:ID, anthropic:ID, openai:ID, ollama:ID.",
    ),
    click.option("--base-url", metavar="URL", help="The provider's endpoint."),
    window,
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
remote = click.option("--remote", metavar="URL", help="a2a: call this running service.")
variants = _all(
    click.option("--rules/--no-rules", default=True, help="The refund rules, on by default."),
    click.option("--cedar", is_flag=True, help="Enforce the refund limit with Cedar as well."),
    click.option(
        "--tools",
        type=click.Choice(["local", "mcp"]),
        default="local",
        help="single on refunds: where its tools are.",
    ),
    click.option(
        "--prompt",
        type=click.Choice(["short", "sop"]),
        default="short",
        help="single on refunds: sop is a long procedure in place of the rules.",
    ),
    remote,
    click.option(
        "--engine",
        type=click.Choice(["local", "temporal"]),
        default="local",
        help="workflow on events: what runs the DAG.",
    ),
    temporal,
)
record = output_file("--record", "Save the model's replies, for --model replay:FILE.")
repeat = click.option(
    "--repeat", type=click.IntRange(1, 1000), default=1, metavar="N", help="Run N times."
)
running = _all(inputs, scenario, model, limits, variants, state)


def settings_of(options: dict[str, Any]) -> Settings:
    if options.get("prompt") == "sop":
        options = {**options, "rules": False}
    return Settings(**options)
