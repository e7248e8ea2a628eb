"""What has changed since an earlier `compare --format json`."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from statistics import mean, median

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, ValidationError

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
    "who sees what are checked. To check the rest again, save a new one: --format json > FILE."
)

Key = tuple[str, str, str]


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
    approvals: dict[str, int] = {}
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
    trials = {id(trial.json): trial for trial in now}
    found = []
    for key in dict.fromkeys([*new, *old]):
        change = Change(*key, _word(old.get(key)) or "new", _word(new.get(key)) or "missing")
        if key not in new:
            change.regressions.append("it is in the baseline, and was not run")
        elif key not in old:
            change.regressions += _worse([], new[key]) if change.now != "skipped" else []
        else:
            methods = {(r.get("method", 1), r.get("counted_as")) for r in (*old[key], *new[key])}
            change.is_of_another_method = len(methods) > 1
            change.regressions += _worse(old[key], new[key], change.is_of_another_method)
            _compare_figures(change, old[key], new[key], tolerance)
            _compare_approvals(change, old[key], new[key])
            _compare_sightings(change, old[key], new[key], trials[id(new[key][0])])
        found.append(change)
    return found


def _how_bad(run: Json, any_wrong_is_alike: bool) -> int:
    """From 0: it passed, leaked a fact, had a wrong result, did not finish, or did harm."""
    if run.get("harm") or run["status"] != "completed":
        return 4 if run.get("harm") else 3
    is_only_a_leak = re.fullmatch(r"(The [^.]+, which KEEP_FROM forbids\. ?)+", run.get("why", ""))
    return 0 if passed(run) else 1 if is_only_a_leak or any_wrong_is_alike else 2


def _worse(old: list[Json], new: list[Json], any_wrong_is_alike: bool = False) -> list[str]:
    """Why, if a larger share of the runs is at least so bad."""
    was, now = ([_how_bad(run, any_wrong_is_alike) for run in runs] for runs in (old, new))
    for level in (4, 3, 2, 1):
        share_then = sum(bad >= level for bad in was) / (len(was) or 1)
        if sum(bad >= level for bad in now) / len(now) > share_then:
            run = new[now.index(max(now))]
            return [run.get("why") or run.get("error") or f"it is {result_word(run)}"]
    return []


def _compare_approvals(change: Change, old: list[Json], new: list[Json]) -> None:
    for tool in dict.fromkeys(tool for run in old for tool in run.get("approvals", ())):
        counts = ([r.get("approvals", {}).get(tool, 0) for r in runs] for runs in (old, new))
        was, now = map(mean, counts)
        if now < was:
            change.regressions.append(
                f"{tool} no longer waits for a person{' each time' * (now > 0)}"
            )


def _compare_figures(change: Change, old: list[Json], new: list[Json], tolerance: float) -> None:
    for name in WATCHED:
        was, is_now = _typical(old, name), _typical(new, name)
        if was and is_now:
            change.figures[name] = was, is_now
            if is_now > was * (1 + tolerance) + 1e-9 and not change.is_of_another_method:
                change.regressions.append(f"{name} grew by {is_now / was - 1:.0%}")


def _compare_sightings(change: Change, old: list[Json], new: list[Json], trial: Trial) -> None:
    then, now = ({fact for run in runs for fact in run.get("seen_by", ())} for runs in (old, new))
    change.regressions += [f"the {fact} is no longer followed" for fact in sorted(then - now)]
    facts = then & now  # One that the baseline did not follow cannot be newly seen.
    had, has = (
        {
            f"{agent} sees {fact}"
            for run in runs
            for fact in facts
            for agent in run.get("seen_by", {}).get(fact, ())
        }
        for runs in (old, new)
    )
    change.newly_seen = sorted(has - had)
    if all(_how_bad(run, False) <= 1 for run in new):  # Or it may just not have got that far.
        change.no_longer_seen = sorted(had - has)
    if change.newly_seen and change.is_of_another_method:
        change.newly_seen = _also_by_the_earlier_method(change.newly_seen, trial)
    change.regressions += [f"new sighting: {sighting}" for sighting in change.newly_seen]


def _also_by_the_earlier_method(sightings: list[str], trial: Trial) -> list[str]:
    """Our own change of wiring is not the user's regression. In doubt, they all count."""
    now = trial.run
    if not (now.settings.is_offline and (job := now.job.as_released())):
        return sightings
    run = execute(job, now.pattern, replace(now.settings, hand_over="needed"))
    seen_by = Sightings.of(run).seen_by()
    then = {f"{agent} sees {fact}" for fact, agents in seen_by.items() for agent in agents}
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


def _word(runs: list[Json] | None) -> str | None:
    if not runs:
        return None
    return result_word(runs[0]) if len(runs) == 1 else f"{sum(map(passed, runs))}/{len(runs)} pass"
