"""The command line. Commands import what they need when they run, so that --help is quick."""

import io
import sys
from typing import Any

import click

from strands_scenarios import BadInput, RunFailed
from strands_testkit.errors import SdkChanged

from ..engine.garbage import collect_seldom
from ..engine.quiet import silence_the_sdk
from ..engine.telemetry import export_if_asked
from . import choose, compare, context, faults, new, options, rules, run, services, view, workshop


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[options.TYPED] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command.

        Report a user's mistake, or a run that cannot start, with no traceback.
        """
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (BadInput, RunFailed, SdkChanged, OSError, KeyboardInterrupt) as error:
            from ..views.terminal import tell

            stopped = isinstance(error, KeyboardInterrupt)
            tell("Stopped." if stopped else f"Error: {error}")
            ctx.exit(130 if stopped else 2 if isinstance(error, BadInput) else 1)


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="strands-patterns")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Compare six multi-agent patterns for the Strands Agents SDK on the same task.

    Start with `strands-patterns compare`. It needs no API key, because by default an offline model
    (a Python function) answers in place of an LLM.

    To see what your own Strands app could save, use `view`.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    collect_seldom()
    silence_the_sdk()
    if ctx.invoked_subcommand not in ("list", "workshop", "new", "rules", "view", "draft"):
        export_if_asked()


for _command in (
    compare.compare,
    run.run,
    context.context,
    rules.rules,
    new.new,
    new.update,
    view.view,
    view.draft,
    run.resume,
    faults.faults,
    choose.choose,
    services.serve,
    services.worker,
    workshop.workshop,
    run.list_,
):
    main.add_command(_command)
