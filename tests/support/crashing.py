"""Runs the command line in a real process that kills itself at a chosen point."""

import itertools
import os
import signal

from strands import hooks

from strands_lab.cli import main
from support.forking import processes

POINTS = (
    hooks.BeforeModelCallEvent,
    hooks.AfterModelCallEvent,
    hooks.BeforeToolCallEvent,
    hooks.AfterToolCallEvent,
)


def start(*words, kill_at=None, barrier=None):
    """`kill_at` counts POINTS from 1, or names the tool that has just run."""
    process = processes.Process(target=_main, args=(list(map(str, words)), kill_at, barrier))
    process.start()
    return process


def _main(words, kill_at, barrier):
    invoke, counter = hooks.HookRegistry.invoke_callbacks_async, itertools.count(1)

    def watch(registry, event):
        after = isinstance(event, hooks.AfterToolCallEvent) and event.tool_use["name"]
        if isinstance(event, POINTS) and kill_at in (next(counter), after):
            os.kill(os.getpid(), signal.SIGKILL)
        return invoke(registry, event)

    hooks.HookRegistry.invoke_callbacks_async = watch
    if barrier:
        barrier.wait()
    main(words)
