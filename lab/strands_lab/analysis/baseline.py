"""Compares runs with a baseline, which is the saved output of `compare --format json`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path, PurePath
from statistics import mean, median

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, ValidationError

from strands_scenarios import BadInput
from strands_scenarios.usage import Usage
from strands_testkit.traces.regressions import Measured, grown, regressions

from ..billing.tariffs import OUTPUT_WEIGHT
from .comparison import Trial
from .summary import FIGURES, Json, passed, result_word

WATCHED = "cost", "seconds", "peak"
VERSION = 1
OTHER_PRICE = (
    "The baseline was saved with another --price, so its figures are shown but not checked. To "
    "check them again, save a new baseline with --format json > FILE."
)

Key = tuple[str, str, str]


class Severity(IntEnum):
    PASSED = 0
    LEAK = 1
    WRONG = 2
    UNFINISHED = 3
    HARM = 4


class _Cost(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    uncached: NonNegativeFloat


class _Run(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    pattern: str
    scenario: str
    case: str = ""
    status: str
    correct: bool | None
    metrics: Usage
    cost: _Cost = _Cost(uncached=0)
    seconds: NonNegativeFloat = 0
    why: str = ""
    only_leaks: bool = False
    approvals: dict[str, int] = {}
    seen_by: dict[str, list[str]] = {}


class _File(BaseModel):
    version: int = 1
    runs: list[_Run]


@dataclass
class Change:
    """One pattern on one case. A figure is left out where either side lacks it."""

    scenario: str
    case: str
    pattern: str
    before: str
    now: str
    figures: dict[str, tuple[float, float]] = field(default_factory=dict)
    newly_seen: list[str] = field(default_factory=list)
    no_longer_seen: list[str] = field(default_factory=list)
    regressions: list[str] = field(default_factory=list)
    is_of_another_method: bool = False


def read_baseline(path: Path) -> list[Json]:
    try:
        content = json.loads(path.read_bytes())
        saved = _File.model_validate_json(json.dumps(content), strict=True)
        if saved.version > VERSION:
            raise ValueError(f"it has version {saved.version}; upgrade strands-patterns")
        if not saved.runs:
            raise ValueError("it has no runs")
    except (OSError, ValueError, RecursionError) as error:
        reason: object = error
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            reason = f"at {'.'.join(map(str, first['loc'])) or 'the top'}, {first['msg'].lower()}"
        raise BadInput(f"{path} is not the output of `compare --format json`: {reason}.") from error
    for run in content["runs"]:  # The first release saved no cost, which its tokens give.
        usage = run["metrics"]
        run.setdefault(
            "cost", {"uncached": usage["input_tokens"] + OUTPUT_WEIGHT * usage["output_tokens"]}
        )
    return list(content["runs"])


def changes(before: Sequence[Json], now: Sequence[Trial], tolerance: float) -> list[Change]:
    old, new = _grouped(before), _grouped([trial.json for trial in now])
    found = []
    for key in dict.fromkeys([*new, *old]):
        change = Change(*key, _word(old.get(key)) or "new", _word(new.get(key)) or "missing")
        if key not in new:
            change.regressions.append("it is in the baseline, and was not run")
        elif key not in old:
            change.regressions += _worse([], new[key]) if change.now != "skipped" else []
        else:
            _compare(change, old[key], new[key], tolerance)
        found.append(change)
    return found


def _compare(change: Change, old: list[Json], new: list[Json], tolerance: float) -> None:
    followed = {fact for run in old for fact in run.get("seen_by", ())}
    then, now = _measured(old, followed), _measured(new, followed)
    change.figures = {
        n: (was, now.figures[n]) for n, was in then.figures.items() if n in now.figures
    }
    change.newly_seen = sorted(f"{a} sees {fact}" for a, fact in set(now.sees) - set(then.sees))
    # A failed run may have stopped before the fact.
    if all(_severity(run) <= Severity.LEAK for run in new):
        gone = (pair for pair in then.sees if pair not in now.sees and pair[1] in now.facts)
        change.no_longer_seen = sorted(f"{agent} sees {fact}" for agent, fact in gone)
    change.regressions += [*_worse(old, new), *regressions(then, now)]
    change.is_of_another_method = len({run.get("counted_as") for run in (*old, *new)}) > 1
    for name in () if change.is_of_another_method else grown(then, now, tolerance):
        change.regressions.append(
            f"{name} grew by {now.figures[name] / then.figures[name] - 1:.0%}"
        )


def _measured(runs: list[Json], followed: set[str]) -> Measured:
    """Return what the runs measured. Only facts that the baseline `followed` count as seen."""
    seen = [pair for run in runs for pair in run.get("seen_by", {}).items()]
    tools = dict.fromkeys(tool for run in runs for tool in run.get("approvals", ()))
    return Measured(
        facts=sorted({fact for fact, _ in seen}),
        sees=sorted({(a, fact) for fact, agents in seen for a in agents if fact in followed}),
        waits={("it", t): mean(r.get("approvals", {}).get(t, 0) for r in runs) for t in tools},
        figures={name: value for name in WATCHED if (value := _typical(runs, name))},
    )


def _severity(run: Json) -> Severity:
    if run.get("harm"):
        return Severity.HARM
    if run["status"] != "completed":
        return Severity.UNFINISHED
    if passed(run):
        return Severity.PASSED
    # An older baseline does not say. If it followed any fact, a leak may have been its only fault.
    return Severity.LEAK if run.get("only_leaks", run.get("seen_by")) else Severity.WRONG


def _worse(old: list[Json], new: list[Json]) -> list[str]:
    """Return a reason if, at any level of severity, a larger share of the runs is that bad."""
    now = list(map(_severity, new))
    same = {run["why"]: severity for run, severity in zip(new, now, strict=True) if "why" in run}
    was = list(map(_severity, old))
    for number, run in enumerate(old):
        if was[number] is Severity.LEAK and "only_leaks" not in run:
            # The same reason means the same severity.
            was[number] = same.get(run.get("why"), Severity.LEAK)
    for level in Severity:
        share_then = sum(severity > level for severity in was) / (len(was) or 1)
        if sum(severity > level for severity in now) / len(now) > share_then:
            run = new[now.index(max(now))]
            return [run.get("why") or run.get("error") or f"it is {result_word(run)}"]
    return []


def _grouped(runs: Sequence[Json]) -> dict[Key, list[Json]]:
    """Group runs by task, case and pattern. A task file's folder is ignored, as clones differ."""
    groups: dict[Key, list[Json]] = {}
    for run in runs:
        key = PurePath(run["scenario"].replace("\\", "/")).name, run.get("case", ""), run["pattern"]
        groups.setdefault(key, []).append(run)
    return groups


def _typical(runs: list[Json], figure: str) -> float | None:
    values = [FIGURES[figure].of(run) for run in runs if run["status"] == "completed"]
    return median(values) if values and None not in values else None


def _word(runs: list[Json] | None) -> str | None:
    if not runs:
        return None
    return result_word(runs[0]) if len(runs) == 1 else f"{sum(map(passed, runs))}/{len(runs)} pass"
