"""Rewrites the figures in the docs: python docs/generate.py [NAME...]

A figure stands between `<!-- generated: NAME -->` and `<!-- end -->`. Timings differ from run to
run, so `benchmarks` is rewritten only when it is named, and the tests do not check it.
"""

import inspect
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from printing import ROOT, data, printed

from strands_patterns.agents_as_tools import minimal as sample
from strands_patterns.lab.analysis import grid
from strands_patterns.lab.views import choice, grids
from strands_patterns.lab.views.terminal import markdown_table
from strands_scenarios.events.sample import generate_pages
from strands_testkit.faults.kinds import KINDS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- generated: (\S+) -->\n)(.*?)(<!-- end -->)", re.DOTALL)
SAMPLES = ("--scenario", "events"), ("eligible", "--scenario", "refunds"), ("--scenario", "oncall")
SWEPT = "fault-totals", "fault-grids"
"""These take minutes, so CI checks a sample of them, and `make sweep` the whole."""


def text(output: str) -> str:
    return f"```text\n{output.strip()}\n```"


def comparison(*words: str) -> str:
    """The advice, the first table of figures, and what else would change the advice."""
    parts = printed("compare", *words, "--format", "markdown").split("\n\n")
    notes = next(part for part in parts if part.startswith("- ")).splitlines()
    limits = " ".join(line[2:] for line in notes if line.startswith("- If "))
    return "\n\n".join([*parts[1:3], limits]).strip()


def advice() -> str:
    jobs = {
        "events": "Web pages to a calendar",
        "refunds": "A refund, in several steps",
        "oncall": "An incident, with a password in the logs",
        "article": "An article: read, write, review, publish",
    }
    verdicts = (data("compare", "--scenario", name) for name in jobs)
    said = (printed.get("overall") or printed["verdicts"][0] for printed in verdicts)
    rows = (f"| {job} | {v['advice']} |" for job, v in zip(jobs.values(), said, strict=True))
    return "\n".join(["| Job | Advice |", "|---|---|", *rows])


def minimal() -> str:
    output = subprocess.check_output([sys.executable, "-m", sample.__name__], text=True)
    return f"```py\n{inspect.getsource(sample.answer)}```\n\n{text(output)}"


def on_pages(count: int, characters: int) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        generate_pages(Path(folder), count, characters)
        return list(data("compare", ".", folder=folder)["runs"])


def thin_and_heavy() -> str:
    rows = [["pattern", "2 thin: tokens", "2 thin: peak", "12 heavy: tokens", "12 heavy: peak"]]
    for runs in zip(on_pages(2, 200), on_pages(12, 9000), strict=True):
        figures = (
            f"{figure:,}"
            for m in (run["metrics"] for run in runs)
            for figure in (m["input_tokens"] + m["output_tokens"], m["peak_context_tokens"])
        )
        rows.append([runs[0]["pattern"], *figures])
    return markdown_table(rows)


def rules_or_prompt() -> str:
    rows = [["single, with", "calls", "input"]]
    for label, words in {
        "a short prompt and no rules": ["--no-rules"],
        "a short prompt and the rules": [],
        "the long procedure and no rules": ["--prompt", "sop"],
    }.items():
        metrics = data("run", "single", "--scenario", "refunds", *words)["metrics"]
        keys = "model_calls", "input_tokens"
        rows.append([label, *(f"{metrics[key]:,}" for key in keys)])
    return markdown_table(rows)


def choices() -> str:
    rows = [["options of choose", "answer", "where it changes"]]
    for words in (
        "--shape wide",
        "--shape wide --context-window 16000",
        "--shape wide --context-window 16000 --items 4 --priority latency",
        "--shape wide --context-window 16000 --priority isolation",
        "--shape wide --context-window 16000 --other-team",
        "--shape sequential",
    ):
        answer, *changes = choice.choice_lines(data("choose", *words.split()))
        rows.append([words, answer, " ".join(changes)])
    return markdown_table(rows)


@cache
def sweep() -> list[grid.Row]:
    return [row for words in SAMPLES for row in data("faults", *words)["runs"]]


def fault_totals() -> str:
    rows = [["scenario", "runs", *grid.OUTCOMES]]
    for table in grid.grids(sweep()):
        counts = Counter(row["outcome"] for row in table.rows)
        figures = counts.total(), *(counts[outcome] for outcome in grid.OUTCOMES)
        rows.append([table.title, *(f"{figure:,}" for figure in figures)])
    return markdown_table(rows)


def fault_grids() -> str:
    return "\n\n".join(
        f"### {table.title}\n\n{markdown_table(grids.grid_table(table))}"
        for table in grid.grids(sweep())
    )


def benchmarks() -> str:
    command = ["make", "-s", "benchmarks", "EXTRAS=dev"]
    # A missed target is shown like any other.
    return text(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout)


FIGURES: dict[str, Callable[[], str]] = {
    "advice": advice,
    "minimal": minimal,
    "oncall": lambda: comparison("--scenario", "oncall"),
    "one-screen": lambda: text(printed("compare", "--scenario", "oncall")),
    "article": lambda: comparison("--scenario", "article"),
    "memory": lambda: comparison("--scenario", "memory"),
    "context": lambda: text(
        printed("context", "swarm", "--scenario", "refunds").split("\ncall")[0]
    ),
    "events": lambda: comparison("--scenario", "events"),
    "refunds": lambda: comparison("--scenario", "refunds"),
    "thin-and-heavy": thin_and_heavy,
    "rules-or-prompt": rules_or_prompt,
    "choices": choices,
    "fault-kinds": lambda: markdown_table([["fault", "what happens"], *KINDS.items()]),
    "fault-totals": fault_totals,
    "fault-grids": fault_grids,
}


def fresh(page: Path, figures: dict[str, Callable[[], str]]) -> str:
    def block(match: re.Match[str]) -> str:
        return f"{match[1]}{figures[match[2]]()}\n{match[4]}" if match[2] in figures else match[0]

    return BLOCK.sub(block, page.read_text("utf-8"))


if __name__ == "__main__":
    named = {name: (FIGURES | {"benchmarks": benchmarks})[name] for name in sys.argv[1:]}
    for file in PAGES:
        file.write_text(fresh(file, named or FIGURES), "utf-8")
