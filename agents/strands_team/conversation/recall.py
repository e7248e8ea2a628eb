"""Gives a new team the earlier turns, even if a different pattern handled them."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

from strands import Agent
from strands.multiagent import Swarm

from ..roles import Role
from . import memory
from .history import EarlierTurns, History, OwnHistory
from .replay import sharing
from .storage.archive import Archive
from .storage.record import Memory


class Recall:
    """Restores memory. A single Agent gets its own messages, and a team's member a transcript."""

    def __init__(self, archive: Archive, kept: Memory) -> None:
        self.archive, self.kept = archive, kept
        self.kept.states = dict(kept.states)
        self._past, self._own_history = EarlierTurns(), OwnHistory()
        self._hooks: WeakKeyDictionary[Agent, list[Any]] = WeakKeyDictionary()
        self._of_other_nodes: dict[int, History] = {}

    @property
    def has_forgotten(self) -> bool:
        return bool(self._own_history.dropped or self._past.first)

    async def load(self, team: Any) -> None:
        known = self.kept.lead_turns if isinstance(team, Agent) else 0
        self._past.turns = await self.archive.turns(max(known, self.kept.forgotten))

    def restore(self, team: Any, roles: Mapping[str, Role], token: object) -> None:
        if isinstance(team, Agent):
            memory.restore(team, self.kept.lead, token)
            team.messages += memory.as_messages(self._past.turns)
            sharing.note_messages(team)
            self._own_history.count = len(team.messages)
            self._hooks[team] = [self._own_history]
            return
        for path, name, member, inside in memory.members_of(team):
            history = History(self._past, {name, *_parents(name, inside, roles)})
            if isinstance(member, Agent):
                is_reset = isinstance(inside, Swarm)
                state = memory.MemberState(self.kept.states, path, on_each_visit=is_reset)
                self._hooks.setdefault(member, [history, state])
            else:
                self._of_other_nodes[id(member)] = history

    def add_to_node(self, agent: Agent, node: Any) -> None:
        """Give the agent the transcript of the Graph node that created it."""
        if history := self._of_other_nodes.get(id(node)):
            self._hooks[agent] = [history]

    def hooks_for(self, agent: Agent) -> list[Any]:
        return self._hooks.get(agent, [])

    def memory_of(self, team: Any) -> Memory:
        """Return the memory to store with this turn."""
        if isinstance(team, Agent):
            self.kept.lead = memory.snapshot(team)
            self.kept.lead_turns = self.archive.record.turns.length + 1
        self.kept.forgotten += self._past.first
        return self.kept


def _parents(name: str, team: Any, roles: Mapping[str, Role]) -> list[str]:
    """Return whose reports a member reads: its Graph dependencies, or its role's `needs`."""
    if isinstance(team, Swarm):
        return list(roles[name].needs) if name in roles else []
    return [node.node_id for node in team.nodes[name].dependencies]
