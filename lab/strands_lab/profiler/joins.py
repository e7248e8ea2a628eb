"""Finds the nodes of a Graph that ran before all their parents were done, and so ran again."""

from collections.abc import Iterator, Sequence

from strands_testkit.traces.record.entries import Visit
from strands_testkit.traces.team_prompts import graph_prompt

from .changes import Change, Kind


class Joins:
    def __init__(self, visits: Sequence[Visit]) -> None:
        self._of_invocation = {visit.invocation: visit for visit in visits if visit.invocation}
        self._next_run: dict[Visit, Visit] = {}
        latest: dict[object, Visit] = {}
        for visit in visits:
            if visit.follows_a_member and not visit.is_in_a_swarm:
                node = visit.turn, next(visit.around(), visit.caller), _node_id(visit), visit.agent
                if node in latest:
                    self._next_run[latest[node]] = visit
                latest[node] = visit

    def early_runs(self) -> Iterator[tuple[Visit, Change]]:
        """Yield each run that waiting would avoid. What an early run set off is one too."""
        avoided: dict[Visit, Change] = {}
        for early in self._next_run:
            last = early
            while self._is_early(last):
                last = self._next_run[last]
            if last is not early:
                names = _node_id(early), *_parent_ids(last)
                avoided[early] = Change(Kind.RAN_TWICE, early.agent, names)
            elif set_off := [one for one in self._parents(early) or () if one in avoided]:
                avoided[early] = avoided[min(set_off, key=lambda one: one.calls[0].depth)]
            if early in avoided:
                yield early, avoided[early]

    def _is_early(self, visit: Visit) -> bool:
        """Return whether the node ran again, although none of its parents had."""
        again = self._next_run.get(visit)
        if not again or len(_parent_ids(again)) < 2:
            return False
        had, has = self._parents(visit), self._parents(again)
        if had is None or has is None:
            return False
        return had <= has and not self._may_follow_from(has, visit)

    def _parents(self, visit: Visit) -> set[Visit] | None:
        """Return the visits that led to this one, also by way of nodes of code.

        Return None if a node of code did, and the run does not say what that was given.
        """
        if not (visit.invocation and visit.invocation.inputs):
            if any(entry.sender.role == "node" for entry in visit.opening):
                return None
            senders = {entry.sender.visit for entry in visit.opening} - {visit, visit.caller}
            return {sender for sender in senders if sender}
        found, pending = set(), list(visit.invocation.inputs.values())
        seen = set(pending)
        while pending:
            if (parent := pending.pop()) in self._of_invocation:
                found.add(self._of_invocation[parent])
            else:
                pending += set(parent.inputs.values()) - seen
                seen.update(parent.inputs.values())
        return found

    def _may_follow_from(self, visits: set[Visit], origin: Visit) -> bool:
        """Return whether the origin may have set any of these off, as it does in a loop."""
        seen, pending = set(visits), list(visits)
        while pending:
            if (visit := pending.pop()) is origin:
                return True
            if visit.calls[0].depth > origin.calls[0].depth:
                if (parents := self._parents(visit)) is None:
                    return True
                pending += parents - seen
                seen |= parents
        return False


def _node_id(visit: Visit) -> str:
    """Only a tracked run records a node's id. It is most often the agent's name."""
    return (visit.invocation.name if visit.invocation else "") or visit.agent


def _parent_ids(visit: Visit) -> list[str]:
    prompt = graph_prompt(visit.calls[0].last.texts)
    return sorted(parent.node for parent in prompt.parents) if prompt else []
