"""`--watch`: the record of who told whom, as it happens or from a file."""

import shutil
import sys
from collections.abc import Iterable

import click

from strands_testkit.traces.calls import ModelCall
from strands_testkit.traces.record.entries import Entry, Kind
from strands_testkit.traces.record.recorder import Recorder
from strands_testkit.traces.watching.lines import MARKS, lines_of


class Watcher:
    def __init__(self) -> None:
        self._recorder, self._out = Recorder(), sys.stdout

    def on_call(self, call: ModelCall) -> None:
        self._show(self._recorder.add(call))

    def finish(self) -> None:
        self.show_all(self._recorder.end_turn())

    def show_all(self, entries: Iterable[Entry]) -> None:
        self._show(entries)
        click.echo(file=self._out)

    def _show(self, entries: Iterable[Entry]) -> None:
        """Click drops the colours when the output is piped."""
        width = max(shutil.get_terminal_size((100, 0)).columns, 60)
        for entry in entries:
            colour = "yellow" if entry.kind in MARKS else None
            for line in lines_of(entry, width):
                click.secho(line, self._out, fg=colour, dim=entry.kind is Kind.TOOL or None)
