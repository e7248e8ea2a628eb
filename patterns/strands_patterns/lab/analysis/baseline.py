"""What has changed since an earlier `compare --format json`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from statistics import median

from pydantic import BaseModel, ValidationError

from strands_scenarios import BadInput
from strands_scenarios.usage import Usage

from ..engine.runner import execute
from .comparison import Trial
from .cost import OUTPUT_WEIGHT
from .sightings import Sightings
from .summary import FIGURES, Json, passed, result_word

WATCHED = "cost", "seconds", "peak"
VERSION = 1
EARLIER_METHOD = (
    "The baseline was made by an earlier method, or with another --price. Only its outcomes and "
    "who sees what are checked. To check the figures again, save a new one: --format json > FILE."
)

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
    method: int = 1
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


def changes(before: Sequence[Json], now: Sequence[Trial], tolerance: float) -> list[Change]:
    old, new = _grouped(before), _grouped([trial.json for trial in now])
    trials = {id(trial.json): trial for trial in now}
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
            methods = {(r.get("method", 1), r.get("counted_as")) for r in (*old[key], *new[key])}
            change.is_of_another_method = len(methods) > 1
            _compare_figures(change, old[key], new[key], tolerance)
            _compare_sightings(change, old[key], new[key], trials[id(new[key][0])])
        found.append(change)
    return found


def _compare_figures(change: Change, old: list[Json], new: list[Json], tolerance: float) -> None:
    for name in WATCHED:
        was, is_now = _typical(old, name), _typical(new, name)
        if was and is_now:
            change.figures[name] = was, is_now
            if is_now > was * (1 + tolerance) + 1e-9 and not change.is_of_another_method:
                change.regressions.append(f"{name} grew by {is_now / was - 1:.0%}")


def _compare_sightings(change: Change, old: list[Json], new: list[Json], trial: Trial) -> None:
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
    if change.newly_seen and change.is_of_another_method:
        change.newly_seen = _also_by_the_earlier_method(change.newly_seen, trial)
    change.regressions += [f"new sighting: {sighting}" for sighting in change.newly_seen]


def _also_by_the_earlier_method(sightings: list[str], trial: Trial) -> list[str]:
    """Our own change of wiring is not the user's regression. In doubt, they all count."""
    now = trial.run
    if not (now.settings.is_offline and (job := now.job.as_released())):
        return sightings
    run = execute(job, now.pattern, replace(now.settings, hand_over="needed"))
    cells = Sightings.of(run).seen.items()
    then = {f"{agent} sees {fact}" for fact, row in cells for agent in row if row[agent] != "no"}
    return [sighting for sighting in sightings if sighting in then or run.status != "completed"]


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
