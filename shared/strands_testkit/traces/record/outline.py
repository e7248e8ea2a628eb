"""Finds a run's visits quickly, by skipping the slow work of tracing each text to its source."""

from collections.abc import Sequence

from ..calls import ModelCall
from .entries import Visit
from .openings import Opening
from .recorder import Record
from .sources import TextSources
from .visits import Visits


def visits_of(calls: Sequence[ModelCall]) -> list[Visit]:
    """Return who was given work, by whom, and in which turn. A visit may lack its `opening`.

    Where turns are not declared, one starts each time that the first agent is given a message
    outside its team. The whole record can also tell when that message is another agent's answer.
    """
    visits, said = Visits(), TextSources()
    first: Visit | None = None
    turn, turns_are_declared, nodes = 0, False, set[object]()
    for call in calls:
        visits.newly_finished(call)
        turns_are_declared |= call.opens_turn
        is_mid_turn = turns_are_declared and not call.opens_turn
        if visit := visits.continued_by(call, is_mid_turn=is_mid_turn):
            visits.extend(visit, call)
            continue
        visit = visits.begin(call)
        opening = Opening(visit, call, visits, said)
        visit.is_in_a_swarm, visit.follows_a_member = bool(opening.swarm), opening.follows_a_member
        if first and (call.opens_turn or (not turns_are_declared and _starts_again(first, visit))):
            first, turn = None, turn + 1
        first, visit.turn = first or visit, turn
        if opening.graph and not (visit.invocation and visit.invocation.inputs):
            if (turn, visit.agent) in nodes:  # Only its openings can tell why a node ran again.
                return Record.of(calls).visits
            nodes.add((turn, visit.agent))
    return visits.all


def _starts_again(first: Visit, visit: Visit) -> bool:
    is_later = visit.agent == first.agent and visit.calls[0].depth > first.calls[-1].depth
    if not is_later or visit.caller or visit.follows_a_member:
        return False
    return set(first.around()).isdisjoint(visit.around())
