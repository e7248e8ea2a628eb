"""How long `compare` and `--help` take, against importing Strands."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from targets import finish, interleaved, target

PROGRAM = str(Path(sys.executable).with_name("strands-patterns"))


def seconds(*command: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


took = interleaved(
    7,
    strands=partial(seconds, sys.executable, "-c", "import strands"),
    compare=partial(seconds, PROGRAM, "compare", "--scenario", "events"),
    help=partial(seconds, PROGRAM, "--help"),
)
target("compare on events / import strands", took["compare"] / took["strands"], at_most=4)
target("--help / import strands", took["help"] / took["strands"], at_most=0.5)
finish()
