"""Rewrites the figures in the docs: python docs/generate.py [NAME...]

A figure stands between `<!-- generated: NAME -->` and `<!-- end -->`.
"""

import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import samples
from printing import ROOT, data, printed

from strands_lab.analysis import grid
from strands_lab.catalog import PATTERNS
from strands_lab.views import choice
from strands_lab.views.terminal import markdown_table
from strands_scenarios.events.sample import generate_pages
from strands_testkit.faults.kinds import KINDS

PAGES = [
    page
    for where in ("README.md", "docs/*.md", "patterns/**/README.md", "workshop/SLIDES.md")
    for page in sorted(ROOT.glob(where))
]
BLOCK = re.compile(r"(<!-- generated: (\S+) -->\n)(.*?)(<!-- end -->)", re.DOTALL)
SAMPLES = ("--scenario", "events"), ("eligible", "--scenario", "refunds"), ("--scenario", "oncall")
SWEPT = ("fault-totals",)
"""It takes minutes, so only `make sweep` checks it."""
REAL_RUNS = {"parking_fine": "fine", "gym_class": "cancel", "toner": "enough"}


def comparison(*words: str) -> str:
    """Return the advice, the first table of figures, and what else would change the advice."""
    parts = printed("compare", *words, "--format", "markdown").split("\n\n")
    notes = next(part for part in parts if part.startswith("- ")).splitlines()
    limits = " ".join(
        line[2:] for line in notes if line.startswith(("- If ", "- At ", "- Without "))
    )
    return "\n\n".join([*parts[1:3], limits]).strip()


def advice() -> str:
    """Return the advice that `compare` gives with no options."""
    tasks = (
        "Web pages to a calendar",
        "A refund, in several steps",
        "An incident, with a password in the logs",
        "An article: read, write, review, publish",
    )
    verdicts = data("compare")["verdicts"]
    rows = (f"| {task} | {v['advice']} |" for task, v in zip(tasks, verdicts, strict=True))
    return "\n".join(["| Task | Advice |", "|---|---|", *rows])


def findings() -> str:
    """Return the start of what `view` prints."""
    with tempfile.TemporaryDirectory() as folder:
        words = "run", "single", "short", "--scenario", "oncall", "--record", "run.json"
        printed(*words, folder=folder)
        start, _, _ = printed("view", "run.json", folder=folder).partition("\nrun 1 ")
    return f"```text\n{start.strip()}\n```"


def on_pages(count: int, characters: int) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        generate_pages(Path(folder), count, characters)
        return list(data("compare", ".", folder=folder)["runs"])


def short_and_long() -> str:
    rows = [["pattern", "2 short: tokens", "2 short: peak", "12 long: tokens", "12 long: peak"]]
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
    for title, words in {
        "a short prompt and no rules": ["--no-rules"],
        "a short prompt and the rules": [],
        "the long procedure and no rules": ["--prompt", "sop"],
    }.items():
        metrics = data("run", "single", "--scenario", "refunds", *words)["metrics"]
        keys = "model_calls", "input_tokens"
        rows.append([title, *(f"{metrics[key]:,}" for key in keys)])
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


def real_model() -> str:
    patterns = "single", "graph", "agents-as-tools"
    rows = [["task", *patterns]]
    for task, case in REAL_RUNS.items():
        rows.append([task.replace("_", " ")])
        for pattern in patterns:
            run = data(
                *("run", pattern, case, "--scenario", f"docs/recordings/tasks/{task}.py"),
                *("--model", f"replay:docs/recordings/granite/{task}", "--max-turns", "20"),
            )
            wrong = "harm" if run.get("harm") else "failed" if run.get("error") else "not done"
            outcome = "correct" if run["correct"] else wrong
            rows[-1].append(f"{outcome}, {run['metrics']['model_calls']} calls")
    return markdown_table(rows)


FIGURES: dict[str, Callable[[], str]] = {
    "advice": advice,
    "findings": findings,
    "oncall": lambda: comparison("--scenario", "oncall"),
    "article": lambda: comparison("--scenario", "article"),
    "memory": lambda: comparison("--scenario", "memory"),
    "events": lambda: comparison("--scenario", "events"),
    "refunds": lambda: comparison("--scenario", "refunds"),
    "short-and-long": short_and_long,
    "rules-or-prompt": rules_or_prompt,
    "choices": choices,
    "fault-kinds": lambda: markdown_table([["fault", "what happens"], *KINDS.items()]),
    "fault-totals": fault_totals,
    "real-model": real_model,
    **{f"code-{name}": partial(samples.key_lines, name) for name in PATTERNS},
    **{f"diagram-{name}": partial(samples.diagram, name) for name in PATTERNS},
    **{f"slide-{name}": partial(samples.slide, name) for name in PATTERNS},
    **{f"output-{name}": partial(samples.output, name) for name in PATTERNS},
}


def fresh(page: Path, figures: dict[str, Callable[[], str]]) -> str:
    def block(match: re.Match[str]) -> str:
        return f"{match[1]}{figures[match[2]]()}\n{match[4]}" if match[2] in figures else match[0]

    return BLOCK.sub(block, page.read_text("utf-8"))


if __name__ == "__main__":
    named = {name: FIGURES[name] for name in sys.argv[1:]}
    for file in PAGES:
        file.write_text(fresh(file, named or FIGURES), "utf-8")
