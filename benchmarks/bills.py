"""Holds the offline counts against real bills: python benchmarks/bills.py LOG.jsonl ...

Each file is a chat log with `model` and `usage`. Every conversation in it is drafted, and run as
one agent with --price. Nine in ten must come within 10% of the input that was billed.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

WITHIN, SHARE = 0.1, 0.9


def lab(*words: object) -> bytes:
    command = [sys.executable, "-m", "strands_lab", *map(str, words)]
    return subprocess.run(command, capture_output=True, check=True).stdout


def ratios(task: Path, *options: str) -> list[float]:
    words = "compare", "--scenario", task, "--pattern", "single", "--format", "json", *options
    made = json.loads(lab(*words))
    pairs = zip(made["runs"], made["verdicts"], strict=True)
    return [run["metrics"]["input_tokens"] / v["as_it_ran"]["input_tokens"] for run, v in pairs]


def main() -> int:
    missed = not sys.argv[1:]
    for log in map(Path, sys.argv[1:]):
        model = json.loads(log.read_bytes().splitlines()[0])["model"]
        with tempfile.TemporaryDirectory() as folder:
            (task := Path(folder, "task.py")).write_bytes(lab("draft", log))
            for options in ((), ("--price", model)):
                found = ratios(task, *options)
                close = sum(abs(ratio - 1) <= WITHIN for ratio in found)
                print(
                    f"{log.name} {' '.join(options)}: {close} of {len(found)} within {WITHIN:.0%}. "
                    f"Counted over billed: {min(found):.2f} to {max(found):.2f}, "
                    f"median {median(found):.2f}"
                )
        missed |= close < SHARE * len(found)
    return missed


if __name__ == "__main__":
    sys.exit(main())
