"""How long `compare`, `choose` and `--help` take, against importing Strands."""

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
    9,
    strands=partial(seconds, sys.executable, "-c", "import strands"),
    compare=partial(seconds, PROGRAM, "compare", "--scenario", "events"),
    task=partial(seconds, PROGRAM, "compare", "short", "--scenario", "oncall"),
    article=partial(seconds, PROGRAM, "compare", "--scenario", "article"),
    choose=partial(seconds, PROGRAM, "choose"),
    help=partial(seconds, PROGRAM, "--help"),
)
target("compare on events / import strands", took["compare"] / took["strands"], at_most=3.5)
target("compare on 3 roles and 3 turns / import strands", took["task"] / took["strands"], at_most=4)
target("compare on article / import strands", took["article"] / took["strands"], at_most=4)
target("choose / import strands", took["choose"] / took["strands"], at_most=8)
target("--help / import strands", took["help"] / took["strands"], at_most=0.5)
finish()
