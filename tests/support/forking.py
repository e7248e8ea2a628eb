"""Processes that start in a moment, from a server that has done the long imports."""

import multiprocessing
import os
import runpy
import sys

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["strands_lab.engine.stored", "strands_patterns.a2a.refunds"])


def run_script(path, *words, env=()):
    """As `python PATH WORDS`, for a script that needs a process to itself."""
    given = list(map(str, (path, *words))), os.environ | dict(env)
    (process := processes.Process(target=_script, args=given)).start()
    assert exit_code(process) == 0


def exit_code(process):
    process.join(120)
    return process.exitcode


def _script(words, env):
    sys.argv = words
    os.environ.clear()
    os.environ.update(env)
    runpy.run_path(words[0], run_name="__main__")
