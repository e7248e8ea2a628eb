"""What has changed since an earlier `compare --format json`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from statistics import median

from pydantic import BaseModel, ValidationError

from strands_scenarios import BadInput
from strands_scenarios.usage import Usage

from .cost import OUTPUT_WEIGHT
from .summary import FIGURES, Json, passed, result_word

WATCHED = "cost", "seconds", "peak"
VERSION = 1

Key = tuple[str, str, str]


class _Run(BaseModel):
    pattern: str
    scenario: str
    case: str = ""
    status: str
    correct: bool | None
    metrics: Usage
    cost: dict[str, float] = {}
    seconds: float = 0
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


def read_baseline(path: Path) -> list[Json]:
    try:
        content = json.loads(path.read_bytes())
        saved = _File.model_validate(content)
        if saved.version > VERSION:
            raise ValueError(f"it has version {saved.version}; upgrade strands-patterns")
        if not saved.runs:
            raise ValueError("it has no runs")
    except (OSError, ValueError, RecursionError) as error:
        reason = "its content is something else" if isinstance(error, ValidationError) else error
        raise BadInput(f"{path} is not the output of `compare --format json`: {reason}.") from error
    for run in content["runs"]:  # The first release saved no cost, which its tokens give.
        usage = run["metrics"]
        run.setdefault(
            "cost", {"uncached": usage["input_tokens"] + OUTPUT_WEIGHT * usage["output_tokens"]}
        )
    return list(content["runs"])


def changes(before: Sequence[Json], now: Sequence[Json], tolerance: float) -> list[Change]:
    old, new = _grouped(before), _grouped(now)
    found = []
    for key in dict.fromkeys([*new, *old]):
        change = Change(*key, _word(old.get(key)) or "new", _word(new.get(key)) or "missing")
        if key not in new:
            change.regressions.append("it is in the baseline, and was not run")
        elif _rate(new[key]) < _rate(old.get(key, [])) and not (
            key not in old and change.now == "skipped"
        ):
            wrong = next(run for run in new[key] if not passed(run))
            change.regressions.append(
                wrong.get("why") or wrong.get("error") or f"it is {change.now}"
            )
        elif (
            key in old
            and any(r.get("harm") for r in new[key])
            and not any(r.get("harm") for r in old[key])
        ):
            change.regressions.append(next(run["why"] for run in new[key] if run.get("harm")))
        if key in old and key in new:
            _compare(change, old[key], new[key], tolerance)
        found.append(change)
    return found


def _compare(change: Change, old: list[Json], new: list[Json], tolerance: float) -> None:
    for name in WATCHED:
        was, is_now = _typical(old, name), _typical(new, name)
        if was and is_now:
            change.figures[name] = was, is_now
            if is_now > was * (1 + tolerance) + 1e-9:
                change.regressions.append(f"{name} grew by {is_now / was - 1:.0%}")
    # A fact that the baseline did not follow cannot be newly seen.
    facts = {fact for run in old for fact in run.get("seen_by", ())} & {
        f for run in new for f in run["seen_by"]
    }
    had, has = (
        {
            f"{agent} sees {fact}"
            for run in runs
            for fact in facts
            for agent in run.get("seen_by", {}).get(fact, ())
        }
        for runs in (old, new)
    )
    change.newly_seen, change.no_longer_seen = sorted(has - had), sorted(had - has)
    change.regressions += [f"new sighting: {sighting}" for sighting in change.newly_seen]


def _grouped(runs: Sequence[Json]) -> dict[Key, list[Json]]:
    """A task file is known by its name, wherever the checkout is."""
    groups: dict[Key, list[Json]] = {}
    for run in runs:
        key = PurePath(run["scenario"].replace("\\", "/")).name, run.get("case", ""), run["pattern"]
        groups.setdefault(key, []).append(run)
    return groups


def _typical(runs: list[Json], figure: str) -> float | None:
    values = [FIGURES[figure].of(run) for run in runs if run["status"] == "completed"]
    return median(values) if values and None not in values else None


def _rate(runs: list[Json]) -> float:
    return sum(map(passed, runs)) / len(runs) if runs else 1


def _word(runs: list[Json] | None) -> str | None:
    if not runs:
        return None
    return result_word(runs[0]) if len(runs) == 1 else f"{sum(map(passed, runs))}/{len(runs)} pass"
