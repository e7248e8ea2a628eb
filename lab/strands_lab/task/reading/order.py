"""Works out which steps wait for which. By default, a step waits for all the steps before it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import groupby

from .steps import ExampleTurn, Step, are_parallel
from .team import Team
from .values import leaves


def set_order(team: Team, turns: Sequence[ExampleTurn], results: Mapping[str, set[str]]) -> None:
    """Set each step's `after`. `results` maps a call's key to all its results in the case."""
    for turn in turns:
        made = Counter(step.call.key for step in turn.steps if step.call)
        front: list[Step] = []  # Waiting for these implies waiting for all the earlier steps.
        barrier: list[Step] = []  # The latest steps that changed something.
        for _, parallel in groupby(turn.steps, key=lambda step: step.batch):
            batch = list(parallel)
            for step in batch:
                if call := step.call:
                    runs_once = made[call.key] == len(results[call.key]) == 1
                    step.is_look_up = runs_once and not (step.basis or _changes(team, step))
                if step.is_look_up:
                    sources = (s for u in step.uses if not u.is_from_user for s in u.sources[:1])
                    step.after = [*barrier, *(s for s in sources if s.turn == turn.number)]
                elif step.is_implicit:
                    needs = team.roles[step.role].needs
                    step.after = [s for s in turn.steps if s.batch < step.batch and s.role in needs]
                else:
                    step.after = front
                if step.lane:
                    step.after = [s for s in step.after if not are_parallel(s.lane, step.lane)]
            seen = [step for step in batch if not step.is_implicit]
            changing = [step for step in batch if _changes(team, step)]
            has_lanes = any(step.lane for step in batch)
            is_last = any(not step.is_look_up for step in seen) and not has_lanes
            front = seen if is_last else [*front, *seen]
            barrier = changing if changing and not has_lanes else [*barrier, *changing]


def _changes(team: Team, step: Step) -> bool:
    """Return whether a step probably changes something.

    It does if its tool is in EFFECTS, if it needs approval, or if it is given more new text than it
    returns.
    """
    if not step.call:
        return False
    new = sum(len(str(v)) for path, v in leaves(step.call.arguments) if path in step.derived)
    return step.call.tool in team.effects or bool(step.call.answer) or new > len(step.call.text)


def cycle_in(
    team: Team, turns: Sequence[ExampleTurn], *, may_loop: bool = False
) -> list[str] | None:
    """Return a cycle of roles that wait for one another, by their `needs` or within one turn.

    With `may_loop`, the roles of a declared loop count as one role.
    """
    one = {name: min(team.loops[name] or [name]) if may_loop else name for name in team.roles}
    needs = [(name, need) for name, role in team.roles.items() for need in sorted(role.needs)]
    for turn in turns:
        waits: dict[str, dict[str, None]] = {name: {} for name in one.values()}
        for role, other in [*needs, *((s.role, a.role) for s in turn.steps for a in s.after)]:
            if one[role] != one[other]:
                waits[one[role]][one[other]] = None
        try:
            TopologicalSorter(waits).prepare()
        except CycleError as error:
            return list(error.args[1])
    return None
