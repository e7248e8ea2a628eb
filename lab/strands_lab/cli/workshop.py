"""`workshop`."""

import sys
from pathlib import Path
from typing import Any

import click

from .course import Workshop, copy_exercises

_number = click.argument("number", type=int, required=False)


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
    help="The clone, or the folder that `init` made.",
)
@click.pass_context
def workshop(context: click.Context, folder: Path) -> None:
    """Show your progress, and check the next exercise. `workshop 10` checks the tenth."""
    context.obj = folder
    if context.invoked_subcommand:
        return
    course = Workshop(folder)
    failing, output = course.check()
    click.echo(output, nl=False)
    for exercise in course.exercises:
        mark = (
            "done" if not failing or exercise < failing else "next" if exercise == failing else ""
        )
        click.echo(f"{mark:>4}  {exercise.stem}")
    if failing:
        click.echo(f"\nOpen {failing}, and run this again when you have changed it.")
        click.echo("Stuck? strands-patterns workshop hint")
        sys.exit(1)
    click.echo("\nAll done.")


@workshop.command()
@click.argument("number", type=int)
@click.pass_obj
def check(folder: Path, number: int) -> None:
    """Check one exercise, whether or not the earlier ones are done."""
    course = Workshop(folder)
    failing, output = course.check(exercise := course.pick(number))
    if failing:
        click.echo(f"{output}Open {failing}, and run this again when you have changed it.")
        click.echo(f"Stuck? strands-patterns workshop hint {number}")
        sys.exit(1)
    click.echo(f"{output}done  {exercise.stem}")


@workshop.command()
@_number
@click.pass_obj
def hint(folder: Path, number: int | None) -> None:
    """Give one more hint, for the next exercise or for NUMBER."""
    course = Workshop(folder)
    click.echo(course.next_hint(course.pick(number)))


@workshop.command()
@_number
@click.pass_obj
def solution(folder: Path, number: int | None) -> None:
    """Show a solution, as a change to the exercise."""
    course = Workshop(folder)
    click.echo(course.solution(course.pick(number)))


@workshop.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Copy the exercises into DIR."""
    copy_exercises(folder)
    click.echo(
        f"The exercises are in {folder / 'exercises'}. Next: cd {folder}; strands-patterns workshop"
    )
