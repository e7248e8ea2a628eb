"""`--watch`: a run in time order, as it happens or from a file."""

import shutil
import sys

import click

from strands_testkit import Trace
from strands_testkit.traces.calls import ModelCall
from strands_testkit.traces.watching.lines import MARKS, lines_of
from strands_testkit.traces.watching.story import Happening, Story, happenings


class Watcher:
    def __init__(self) -> None:
        self._story, self._out = Story(), sys.stdout

    def on_call(self, call: ModelCall) -> None:
        for one in self._story.add(call):
            self._show(one)

    def finish(self) -> None:
        for one in self._story.rest():
            self._show(one)
        click.echo(file=self._out)

    def show_all(self, trace: Trace) -> None:
        for one in happenings(trace._calls):
            self._show(one)
        click.echo(file=self._out)

    def _show(self, one: Happening) -> None:
        """Click drops the colours when the output is piped."""
        colour = "yellow" if one.kind in MARKS else None
        for line in lines_of(one, max(shutil.get_terminal_size((100, 0)).columns, 60)):
            click.secho(line, self._out, fg=colour, dim=one.kind == "tool" or None)
