"""Finds the nodes of a Graph that ran before all their parents were done, and so ran again."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

from strands_testkit.sdk.wording import graph_prompt
from strands_testkit.traces.record.entries import Visit

from .changes import Change, Join, Kind


class Joins:
    def __init__(self, visits: Sequence[Visit]) -> None:
        self._of_invocation = {visit.invocation: visit for visit in visits if visit.invocation}
        by_node: dict[object, list[Visit]] = {}
        for visit in visits:
            if not visit.is_in_a_swarm:
                node = visit.turn, next(visit.around(), visit.caller), _node_id(visit), visit.agent
                by_node.setdefault(node, []).append(visit)
        self._runs_of = {visit: runs for runs in by_node.values() for visit in runs}
        self._last_runs = [runs[-1] for runs in by_node.values() if runs[-1].follows_a_member]
        pairs = (pair for runs in by_node.values() for pair in pairwise(runs))
        self._next_run = {run: again for run, again in pairs if run.follows_a_member}
        self._run_before = {again: run for run, again in self._next_run.items()}

    def parents_at_the_end(self) -> Iterator[tuple[tuple[str, str], set[str]]]:
        """Yield each node's id and agent, with the parents that had run by its last run."""
        for visit in self._last_runs:
            yield (_node_id(visit), visit.agent), set(_parent_ids(visit))

    def early_runs(self) -> dict[Visit, Change]:
        """Return each node run that waiting would avoid, and the runs that those started."""
        avoided: dict[Visit, Change] = {}
        for early in sorted(self._next_run, key=_depth):
            last = early
            while self._is_early(last, avoided):
                last = self._next_run[last]
            if last is not early:
                join = Join(_node_id(early), early.agent, tuple(_parent_ids(last)))
                avoided[early] = Change(Kind.RAN_TWICE, early.agent, join=join)
            elif set_off := [one for one in self._causes(early) if one in avoided]:
                avoided[early] = avoided[min(set_off, key=_depth)]
        # A condition holds a node back only the first time round a loop that its parents are in.
        in_a_loop = {
            change
            for early, change in avoided.items()
            if change.agent == early.agent and self._has_a_parent_in_a_loop(early, avoided)
        }
        return {early: change for early, change in avoided.items() if change not in in_a_loop}

    def _is_early(self, visit: Visit, avoided: dict[Visit, Change]) -> bool:
        """Return whether the node ran again, although none of its parents had needed to."""
        again = self._next_run.get(visit)
        if not again or len(_parent_ids(again)) < 2:
            return False
        had, has = self._parents(visit), self._parents(again)
        if had is None or has is None:
            return False
        return had - avoided.keys() <= has and not self._may_follow_from(has, visit)

    def _causes(self, visit: Visit) -> set[Visit]:
        """Return the runs that may have started this one.

        A parent that runs in parallel can finish first, so that this run and the node's next run
        get the same input. In that case the parent's previous run started this one.
        """
        parents = self._parents(visit) or set()
        if parents != self._parents(self._next_run[visit]):
            return parents
        return {self._run_before.get(parent, parent) for parent in parents}

    def _has_a_parent_in_a_loop(self, early: Visit, avoided: dict[Visit, Change]) -> bool:
        parents = self._parents(self._next_run[early]) or ()
        return any(sum(run not in avoided for run in self._runs_of.get(p, ())) > 1 for p in parents)

    def _parents(self, visit: Visit) -> set[Visit] | None:
        """Return the visits that led to this one, also by way of nodes of code.

        Return None if a node of code did, and the run does not say what that was given.
        """
        if not (visit.invocation and visit.invocation.inputs):
            if any(entry.sender.role == "node" for entry in visit.opening):
                return None
            senders = {entry.sender.visit for entry in visit.opening} - {visit, visit.caller}
            return {self._last_run_before(visit, sender) for sender in senders if sender}
        found, pending = set(), list(visit.invocation.inputs.values())
        seen = set(pending)
        while pending:
            if (parent := pending.pop()) in self._of_invocation:
                found.add(self._of_invocation[parent])
            else:
                pending += set(parent.inputs.values()) - seen
                seen.update(parent.inputs.values())
        return found

    def _last_run_before(self, visit: Visit, sender: Visit) -> Visit:
        """Return the sender's last run to finish before the visit.

        Two runs may have the same text.
        """
        runs = self._runs_of.get(sender, [sender])
        earlier = bisect_left(runs, _depth(visit), key=lambda run: run.calls[-1].depth)
        return runs[earlier - 1] if earlier else sender

    def _may_follow_from(self, visits: set[Visit], origin: Visit) -> bool:
        """Return whether `origin` may have started any of these visits, as happens in a loop."""
        seen, pending = set(visits), list(visits)
        while pending:
            if (visit := pending.pop()) is origin:
                return True
            if _depth(visit) > _depth(origin):
                if (parents := self._parents(visit)) is None:
                    return True
                pending += parents - seen
                seen |= parents
        return False


def _depth(visit: Visit) -> int:
    return visit.calls[0].depth


def _node_id(visit: Visit) -> str:
    """Return the node's id, or "" for spans and for a run that was not tracked."""
    return visit.invocation.name if visit.invocation else ""


def _parent_ids(visit: Visit) -> list[str]:
    prompt = graph_prompt(visit.calls[0].last.texts)
    return sorted(parent.node for parent in prompt.parents) if prompt else []
