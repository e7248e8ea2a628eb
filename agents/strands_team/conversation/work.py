"""One try at one message: the team is built, put in its stored state, and run."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from strands import Agent
from strands.hooks import AfterToolsEvent
from strands.multiagent import Swarm
from strands.multiagent.graph import Graph
from strands.types.agent import Limits

from ..approval import answers
from ..cast import Cast, ModelFor
from ..endings import FailedColleagues
from ..outcomes import Calls, Message, Refused, Reply, Waiting
from ..parts.colleagues import end_if_delegated
from ..parts.each import Each
from ..parts.edges import ROUTER, in_a_fixed_order
from ..roles import Role
from ..rules import Guard, Ledger, Rule
from ..snapshots import parts_of, plain, restore, snapshot
from ..this_turn import ASK_AGAIN, ThisTurn
from . import replies
from .effects import Effects, NotAgain, is_same, story_of
from .history import History
from .record import Effect, PastTurn, Pause, Record

Wiring = Callable[[Cast], Agent | Swarm | Graph]
"""Builds a fresh team. It is called for each message."""


@dataclass(frozen=True)
class Setup:
    wiring: Wiring
    model_for: ModelFor | None
    roles: Sequence[Role]
    instructions: str
    rules: Sequence[Rule]
    effects: Collection[str]
    limits: Limits | None


class Work:
    """It changes only the `effects` of the record until it has an outcome. So whatever is stored
    meanwhile, a second try starts where this one did."""

    def __init__(
        self,
        setup: Setup,
        record: Record,
        said: str,
        ledger: Ledger,
        save: Callable[[], Awaitable[None]],
    ) -> None:
        self.setup, self.record, self.ledger = setup, record, ledger
        self.effects = Effects(setup.effects, record.effects, said, setup.rules, ledger, save)
        rules = [*(NotAgain(tool, self.effects) for tool in setup.effects), *setup.rules]
        self.guard = Guard(rules, setup.roles, ledger, setup.effects)
        self.cast = Cast(
            setup.roles, setup.model_for, setup.instructions, self.guard, self._prepare
        )
        reports = {name: text for turn in record.turns for name, text in turn.reports.items()}
        self.turn = ThisTurn(said, record.users[0], self.cast.roles, reports)
        self.pause = record.pause if record.pause and record.pause.team else None
        self.colleagues = FailedColleagues(list(self.pause.failed) if self.pause else [])

    async def outcome(self) -> Reply | Waiting | Refused:
        """The record is then up to date. If it raises, the try is as good as lost."""
        team = self._build()
        message: Message = answers(self.pause.answers) if self.pause else self.turn.message
        ended = PastTurn(said=self.turn.message)
        try:
            with self.guard.turn(message, self.turn.user):
                result = await team.invoke_async(
                    message,
                    invocation_state=self.turn.state(),
                    limits={**ASK_AGAIN, **(self.setup.limits or {})},
                )
                if not result.interrupts and not self.guard.send_backs.undone():
                    ended = self._ending(team, result)
                self.guard.send_backs.is_waiting = bool(result.interrupts)
        except Refused as refusal:
            ended.reply = str(refusal)
            self._keep(ended, team)
            refusal.args = (" ".join([*self._account(refusal, is_over=True), str(refusal)]),)
            return refusal
        if result.interrupts:
            return self._wait(team, result.interrupts)
        self._keep(ended, team)
        calls = Calls()
        reply = Reply("\n".join([*self._account(calls, is_over=True), ended.reply]))
        vars(reply).update(vars(calls))
        return reply

    def _build(self) -> Any:
        team = self.turn.team = self.setup.wiring(self.cast)
        if not isinstance(team, Agent | Swarm | Graph):
            raise TypeError(f"A wiring must give an Agent, a Swarm or a Graph, and not {team!r}.")
        for part in _all_in(team):
            if isinstance(part, Agent):
                self.cast.join(part)
            elif isinstance(part, Graph):
                in_a_fixed_order(part)
            elif isinstance(part, Swarm) and part is not team:
                members = [member for _, member in parts_of(part)]
                tools = [tool for member in members for tool in member.tool_names]
                self.guard.reach.update(dict.fromkeys(members, tools))
        if isinstance(team, Agent):
            team.hooks.add_hook(self.colleagues)
            team.add_hook(end_if_delegated, AfterToolsEvent)
        else:
            self._give_history(team)
        restore(team, self.pause.team if self.pause else self._memory(team))
        return team

    def _memory(self, team: Any) -> Any:
        return self.record.agent if isinstance(team, Agent) else None

    def _prepare(self, agent: Agent) -> None:
        if self.guard.rules:
            agent.hooks.add_hook(self.guard)
            self.guard.wrap(agent)
        if not set(agent.tool_names).isdisjoint(self.setup.effects):
            self.effects.watch(agent)

    def _give_history(self, team: Swarm | Graph) -> None:
        for name, part in parts_of(team):
            if name == ROUTER:  # It may have to answer the user itself.
                parents = list(self.cast.roles)
            elif name in self.cast.roles:
                parents = self.cast.roles[name].needs
            else:
                parents = [node.node_id for node in getattr(team.nodes[name], "dependencies", ())]
            history = History(self.record.turns, {name, *parents})
            if isinstance(part, Agent):
                part.hooks.add_hook(history)
            elif isinstance(part, Each):
                part.hooks.append(history)
            elif isinstance(part, Swarm | Graph):
                self._give_history(part)

    def _ending(self, team: Any, result: Any) -> PastTurn:
        if isinstance(team, Swarm):
            ended = replies.of_a_swarm(team, self.turn)
        elif isinstance(team, Graph):
            ended = replies.of_a_graph(team, self.turn, self.cast.reporters)
        else:
            self.colleagues.check()
            ended = PastTurn(said=self.turn.message, reply=str(result).strip())
        if not ended.reply.strip():
            raise RuntimeError("The team ended with no reply.")
        return ended

    def _wait(self, team: Any, interrupts: Sequence[Any]) -> Waiting:
        self.record.pause = Pause(
            said=self.turn.message,
            interrupts=plain(interrupts),
            team=snapshot(team),
            failed=self.colleagues.failed,
        )
        self.record.ledger = plain(self.ledger.entries)
        waiting = Waiting(self.record.pause.interrupts)
        waiting.note = " ".join(self._account(waiting, is_over=False))
        return waiting

    def _keep(self, ended: PastTurn, team: Any) -> None:
        self.record.pause, self.record.ledger = None, plain(self.ledger.entries)
        if isinstance(team, Agent):
            self.record.agent = snapshot(team)
        else:
            self.record.turns.append(ended)

    def _account(self, outcome: Calls, *, is_over: bool) -> list[str]:
        """Fills in the outcome's calls, and gives what the user must be told of them."""
        effects = self.effects
        loose, reused, in_the_way = (
            set(map(id, some)) for some in (effects.loose, effects.reused, effects.in_the_way)
        )
        news = [e for e in effects.noted if not e.is_told or id(e) in reused | in_the_way]
        unknown = [effect for effect in news if not effect.content]
        outcome.made = [effect.call for effect in news if effect.content]
        outcome.unknown = [effect.call for effect in unknown]
        outcome.not_made = [
            call for call in self.guard.not_made if not any(_is_of(e, call) for e in unknown)
        ]
        is_refused = isinstance(outcome, Refused)
        told = [story_of(e) for e in news if id(e) in loose or (id(e) in reused and e.is_told)]
        for effect in news:
            if is_refused and id(effect) not in loose | reused:
                told.append(f"{effect.call} was made.")
            effect.is_loose = is_refused or id(effect) in loose or not effect.content
            effect.is_told |= is_over
        if not is_refused:
            told += [f"{call} was not made. {call.result}" for call in outcome.not_made]
        if is_over:
            effects.noted[:] = [effect for effect in effects.noted if effect.is_loose]
        return told


def _is_of(effect: Effect, call: Any) -> bool:
    """The effect's arguments have the defaults filled in."""
    is_plain = isinstance(call.arguments, dict)
    return is_plain and is_same(effect, type(call)(call.tool, effect.arguments | call.arguments))


def _all_in(worker: Any) -> Iterator[Any]:
    yield worker
    for _, part in parts_of(worker):
        yield from _all_in(part)
