"""One try at one message: the team is built, put in its stored state, and run."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from strands import Agent
from strands.hooks import AfterToolsEvent
from strands.middleware import InvokeModelContext
from strands.multiagent import Swarm
from strands.multiagent.graph import Graph
from strands.types.agent import Limits

from ..approval import answers
from ..cast import Cast, ModelFor
from ..endings import FailedColleagues
from ..outcomes import Blocked, Calls, Message, Refused, Reply, Waiting
from ..parts.colleagues import end_if_delegated
from ..parts.each import Each
from ..parts.edges import ROUTER, in_a_fixed_order
from ..roles import Role
from ..rules import Guard, Ledger, Rule
from ..snapshots import parts_of, plain, restore, snapshot
from ..this_turn import ASK_AGAIN, ThisTurn
from . import replies
from .cancelling import with_grace
from .effects import Effects, NotAgain, is_same, story_of
from .history import FORGOTTEN, History, OwnHistory, Past
from .progress import Progress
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
        progress: Progress | None,
    ) -> None:
        self.setup, self.record, self.ledger, self.progress = setup, record, ledger, progress
        self.effects = Effects(setup.effects, record.effects, said, setup.rules, ledger, save)
        rules = [*(NotAgain(tool, self.effects) for tool in setup.effects), *setup.rules]
        self.guard = Guard(rules, setup.roles, ledger, setup.effects)
        self.guard.checks_ids = bool(setup.rules)
        self.cast = Cast(
            setup.roles, setup.model_for, setup.instructions, self.guard, self._prepare
        )
        reports = {name: text for turn in record.turns for name, text in turn.reports.items()}
        self.turn = ThisTurn(said, record.users[0], self.cast.roles, reports)
        self.pause = record.pause if record.pause and record.pause.team else None
        self.colleagues = FailedColleagues(list(self.pause.failed) if self.pause else [])
        self.cast.has_begun = bool(record.pause)
        self.turn.tell = progress.tell if progress else None
        self.past, self.own_history = Past(record.turns, record.forgotten), OwnHistory(0)

    async def outcome(self) -> Reply | Waiting | Refused:
        """The record is then up to date. If it raises, the try is as good as lost."""
        team = self._build()
        message: Message = answers(self.pause.answers) if self.pause else self.turn.message
        ended = PastTurn(said=self.turn.message)
        try:
            with self.guard.turn(message, self.turn.user):
                limits: Limits = {**ASK_AGAIN, **(self.setup.limits or {})}
                work = team.invoke_async(message, invocation_state=self.turn.state(), limits=limits)
                result: Any = await with_grace(work, self.effects.stop)
                if not result.interrupts and not self.guard.send_backs.undone():
                    ended = self._ending(team, result)
                self.guard.send_backs.is_waiting = bool(result.interrupts)
        except Blocked:
            raise  # If the message were kept, the guardrail would block each later one too.
        except Refused as refusal:
            ended.reply = str(refusal)
            refusal.args = (" ".join([*self._account(refusal, is_over=True), str(refusal)]),)
            self._keep(ended, team)
            return refusal
        if result.interrupts:
            return self._wait(team, result.interrupts)
        calls = Calls()
        reply = Reply("\n".join([*self._account(calls, is_over=True), ended.reply]))
        vars(reply).update(vars(calls))
        self._keep(ended, team)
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
        if isinstance(team, Agent):
            count = self.pause.earlier_messages if self.pause else len(team.messages)
            self.own_history.count = count
            team.hooks.add_hook(self.own_history)
        return team

    def _memory(self, team: Any) -> Any:
        return self.record.agent if isinstance(team, Agent) else None

    def _prepare(self, agent: Agent) -> None:
        if self.guard.rules:
            agent.hooks.add_hook(self.guard)
            self.guard.wrap(agent)
        if not set(agent.tool_names).isdisjoint(self.setup.effects):
            self.effects.watch(agent)
        if self.progress:
            self.progress.watch(agent, self._is_the_reply)

    def _is_the_reply(self, context: InvokeModelContext) -> bool:
        """Text cannot be known for a reply if a tool call may follow it, if a rule may take it
        back, or if the code has something to say first."""
        agent: Any = context.agent
        may_change = context.tool_specs or self.setup.rules or self.guard.send_backs.undone()
        is_all_well = not (self.effects.loose or self.guard.not_made or self._has_forgotten())
        is_last = agent not in self.cast.reporters and replies.has_the_last_word(
            self.turn.team, agent
        )
        return is_last and is_all_well and not (may_change or self.effects.reused)

    def _has_forgotten(self) -> bool:
        return self.own_history.has_forgotten or self.past.first > self.record.forgotten

    def _give_history(self, team: Swarm | Graph) -> None:
        for name, part in parts_of(team):
            if name == ROUTER:  # It may have to answer the user itself.
                parents = list(self.cast.roles)
            elif name in self.cast.roles:
                parents = self.cast.roles[name].needs
            else:
                parents = [node.node_id for node in getattr(team.nodes[name], "dependencies", ())]
            history = History(self.past, {name, *parents})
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
        ended.reply = self.guard.made_up.masked(ended.reply)
        return ended

    def _wait(self, team: Any, interrupts: Sequence[Any]) -> Waiting:
        self.record.pause = Pause(
            said=self.turn.message,
            interrupts=plain(interrupts),
            team=snapshot(team),
            failed=self.colleagues.failed,
            earlier_messages=self.own_history.count,
        )
        waiting = Waiting(self.record.pause.interrupts)
        waiting.note = " ".join(self._account(waiting, is_over=False))
        self._keep_the_ledger()
        return waiting

    def _keep_the_ledger(self) -> None:
        self.effects.tell_the_ledger(of_this_message=True)
        for effect in self.effects.noted:
            effect.is_in_the_ledger = bool(effect.content)
        self.record.ledger, self.record.forgotten = plain(self.ledger.entries), self.past.first

    def _keep(self, ended: PastTurn, team: Any) -> None:
        self.record.pause = None
        self._keep_the_ledger()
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
        # What an earlier message made and reported is not this one's, unless this is its repeat.
        earlier = {id(effect) for effect in news if effect.said != self.turn.message}
        outcome.made = [e.call for e in news if e.content and not (e.is_told and id(e) in earlier)]
        outcome.unknown = [effect.call for effect in unknown]
        outcome.not_made = [
            call for call in self.guard.not_made if not any(_is_of(e, call) for e in unknown)
        ]
        is_refused = isinstance(outcome, Refused)
        again = {id(e) for e in news if id(e) in reused and (e.is_told or id(e) in earlier)}
        told = [story_of(effect) for effect in news if id(effect) in loose | again]
        # Whoever got half of what they asked for may well send it all again.
        is_half_done = is_over and (is_refused or bool(outcome.not_made))
        for effect in news:
            if is_half_done and id(effect) not in loose | again and not effect.is_told:
                told.append(f"{effect.call} was made.")
            effect.is_loose = is_half_done or id(effect) in loose or not effect.content
            effect.is_told |= is_over
        if not is_refused:
            told += [f"{call} was not made. {call.result}" for call in outcome.not_made]
        if is_over:
            effects.noted[:] = [effect for effect in effects.noted if effect.is_loose]
        return [FORGOTTEN, *told] if self._has_forgotten() else told


def _is_of(effect: Effect, call: Any) -> bool:
    """The effect's arguments have the defaults filled in."""
    is_plain = isinstance(call.arguments, dict)
    return is_plain and is_same(effect, type(call)(call.tool, effect.arguments | call.arguments))


def _all_in(worker: Any) -> Iterator[Any]:
    yield worker
    for _, part in parts_of(worker):
        yield from _all_in(part)
