"""The `workshop` command."""

import sys
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from ..workshop.course import Workshop, answer_file_of, copy_exercises, number_of
from ..workshop.screen import screen_of

_number = click.argument("number", type=int, required=False)
_page = click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
_requests = click.option(
    "--requests", is_flag=True, help="Also show the full text of each request to a model."
)


class _Numbered(click.Group):
    """`workshop 10` is short for `workshop check 10`."""

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        return super().resolve_command(ctx, ["check", *args] if args[0].isdecimal() else args)


@click.group(cls=_Numbered, invoke_without_command=True)
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="The folder that `workshop init` made, or the clone. By default, the current folder.",
)
@_requests
@click.pass_context
def workshop(context: click.Context, folder: Path, requests: bool) -> None:
    """Learn the patterns through exercises.

    Start with `workshop init DIR`. In that folder, `workshop` checks the exercises in order, and
    shows the first one that is not done. `workshop 10` checks only exercise 10.
    """
    context.obj = folder
    if context.invoked_subcommand:
        return
    course = Workshop(folder)
    results = course.check(course.exercises)
    by_exercise = [list(own) for _, own in groupby(results, lambda result: result.exercise)]
    is_unfinished = bool(results[-1].problem)
    # The exercise that was just finished comes first, because its run shows what the fix did.
    for own in by_exercise[-1 - is_unfinished :]:
        _show(screen_of(own, requests=requests) + "\n")
    done = len(by_exercise) - is_unfinished
    click.echo(f"{done} of {len(course.exercises)} exercises are done.")
    if is_unfinished:
        _stop_at(course.exercises[done])


@workshop.command()
@click.argument("number", type=int)
@_requests
@click.pass_obj
def check(folder: Path, number: int, requests: bool) -> None:
    """Check one exercise, whether or not the earlier ones are done."""
    course = Workshop(folder)
    results = course.check([exercise := course.pick(number)])
    _show(screen_of(results, requests=requests))
    if results[-1].problem:
        click.echo()
        _stop_at(exercise)


@workshop.command()
@_number
@click.pass_obj
def hint(folder: Path, number: int | None) -> None:
    """Give one more hint.

    It is for exercise NUMBER, or else for the first exercise that is not done.
    """
    course = Workshop(folder)
    click.echo(course.next_hint(course.pick(number)))


@workshop.command()
@_number
@click.pass_obj
def solution(folder: Path, number: int | None) -> None:
    """Show a solution, as a diff from your file."""
    course = Workshop(folder)
    _show(course.solution(course.pick(number)))


@workshop.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Copy the exercises into DIR."""
    copy_exercises(folder)
    click.echo(f"The exercises are in {folder / 'exercises'}.")
    click.echo(f"Go to {folder}, and run: strands-patterns workshop")


@workshop.command()
@_page
def slides(file: Path) -> None:
    """Write the leader's slides to FILE, as one HTML page."""
    from ..workshop.slides import slides

    file.write_text(slides(), "utf-8")
    click.echo(f"Open {file} in a browser. The arrow keys change the slide.")


@workshop.command()
@_page
def handout(file: Path) -> None:
    """Write the attendees' handout to FILE, as one HTML page."""
    from ..workshop.slides import handout

    file.write_text(handout(), "utf-8")
    click.echo(f"Open {file} in a browser, and print it.")


def _show(text: str) -> None:
    from ..views.terminal import safe

    click.echo(safe(text))


def _stop_at(exercise: Path) -> None:
    if (answer := answer_file_of(exercise)) == exercise:
        click.echo(f"Edit {exercise}, and run this command again.")
    else:
        click.echo(f"Read {exercise}, write {answer}, and run this command again.")
    click.echo(f"For a hint, run: strands-patterns workshop hint {number_of(exercise)}")
    sys.exit(1)
