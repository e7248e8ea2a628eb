"""The program in a process of its own."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = [sys.executable, "-m", "strands_lab"]


def program(name):
    """The path of an outside program. Skips the test where it is not installed."""
    folders = ROOT / ".tools/bin", ROOT / ".tools" / name / "bin", os.environ["PATH"]
    path = os.pathsep.join(map(str, folders))
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


def run(*words, env=(), code=0, **options):
    done = subprocess.run(
        list(map(str, words)),
        env=os.environ | dict(env),
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        timeout=900,
        **options,
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done


@contextmanager
def running(*words, env=(), **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        list(map(str, words)), env=os.environ | dict(env), text=True, **streams | options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def service(*words, **options):
    """`strands-patterns serve` on a free port. Gives the process and its URL."""
    with running(*PROGRAM, "serve", *words, "--port", 0, **options) as process:
        first = process.stderr.readline()
        assert first.startswith("Serving"), first
        yield process, first.split()[-1]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return result


@contextmanager
def temporal_server(binary):
    """Temporal's dev server on loopback. Gives its address."""
    port = free_port()
    command = [binary, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port]
    command += ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with running(*command, env={"TEMPORAL_VERSION_CHECK_DISABLED": "1"}, **quiet):
        ready = [binary, "workflow", "count", "--address", f"127.0.0.1:{port}"]
        wait_until(lambda: subprocess.run(ready, **quiet).returncode == 0)
        yield f"127.0.0.1:{port}"
