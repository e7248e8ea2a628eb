"""One try at one message: the team is built afresh, and run over the message's journal."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, suppress
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from strands import Agent
from strands.hooks import AfterModelCallEvent, AfterToolsEvent
from strands.interrupt import InterruptException
from strands.middleware import ExecuteToolContext, ExecuteToolStage, InvokeModelStage
from strands.multiagent import Swarm
from strands.multiagent.graph import Graph
from strands.types.agent import Limits

from ..approval import Approver, hooks_of
from ..cast import AT_ONCE
from ..endings import MAX_TURNS, StopReasonCheck
from ..outcomes import Json, Refused
from ..parts.colleagues import end_if_delegated
from ..parts.edges import in_a_fixed_order
from ..retries import RetryBrokenStreams
from ..roles import names_of
from ..rules import Guard
from ..rules.calls import is_a_sub_agent
from ..rules.spelling import check_effects
from ..teams import all_in, parts_of, raise_unless_completed
from ..this_turn import ASK_AGAIN, ThisTurn
from . import replies
from .cancelling import with_grace
from .entries import CallStatus, Forgotten, Question, Tried
from .journal import Journal
from .messages import readable, text_in
from .progress import Progress
from .recall import Recall
from .replay import interception
from .replay.interception import Handlers
from .replay.positions import Position, current, here
from .replay.rewind import Rewind
from .replay.runner import Runner
from .setup import Setup
from .storage.archive import Archive
from .storage.record import Memory, PastTurn


@dataclass(frozen=True)
class Finished:
    turn: PastTurn
    output: Any
    memory: Memory
    ledger_entries: list[Json]


class MessageAttempt:
    """With `is_dry`, it stops at the first step that the journal lacks."""

    def __init__(
        self,
        setup: Setup,
        archive: Archive,
        journal: Journal,
        invocation_state: Json,
        progress: Progress | None = None,
        *,
        is_dry: bool = False,
    ) -> None:
        assert journal.opened
        self.setup, self.archive, self.journal, self.progress = setup, archive, journal, progress
        self.content, self.user = journal.opened.content, journal.opened.user
        effects = set(setup.effects)
        self.guard = Guard(setup.rules, setup.roles, setup.new_ledger(), effects)
        tell = progress.tell if progress else None
        unknown = archive.record.unknown
        self.runner = Runner(journal, self.guard, effects, unknown, self._prepare, tell, is_dry)
        self.cast = setup.cast(self.guard)
        self.turn = ThisTurn(text_in(self.content), self.user, self.cast.roles, tell=tell)
        self.turn.given_state = invocation_state
        memory = archive.record.memory
        self.recall = Recall(archive, deepcopy(memory) if is_dry else memory.model_copy())
        self._tools = {name for role in setup.roles for name in names_of(role.tools)}
        self._has_begun = False

    async def run(self) -> Finished | None:
        """Return None if the message needs answers to `runner.approvals.new_questions`."""
        interception.install()
        self.journal.add(Tried())
        token = current.set(Position(self.runner))
        try:
            finished = await self._run()
        except BaseException:
            await self.runner.brake.stop()
            raise
        finally:
            current.reset(token)
        self.runner.end()
        return finished

    async def own_approvers(self, questions: Sequence[Question]) -> dict[str, list[Approver]]:
        """Replay up to the open questions, to find the approvers in the hooks that asked them.

        If the replay no longer gets there, each approver of that tool in the team counts.
        """
        with suppress(Exception):
            await self.run()
        found = dict(self.runner.approvals.own_approvers)
        agents = [part for part in all_in(self.turn.team) if isinstance(part, Agent)]
        hooks = [*self.runner.approval_hooks, *(h for agent in agents for h in hooks_of(agent))]
        for question in questions:
            if (call := question.call) and question.id not in found:
                found[question.id] = [
                    h.approver for h in hooks if h.approver and call.tool in h.tools
                ]
        return found

    def rewound(self, error: Exception | None) -> Forgotten:
        """Return the steps that a retry must not replay, since they may have caused the error.

        With no error the message waits, and a sub-agent that failed gets another try afterwards.
        """
        rewind, runner = Rewind(self.journal), self.runner
        failed_calls = runner.results.failed.calls
        rewind.after_failed_agents(runner.failed_runs)
        for step in failed_calls:
            rewind.after_call(step.key)
        has_another_cause = runner.had_an_outage or failed_calls or runner.brake.was_pulled_early
        if isinstance(error, Refused) or (error and not has_another_cause):
            rewind.to_the_last_effect()
        return Forgotten(keys=sorted(rewind.keys))

    async def _run(self) -> Finished | None:
        ledger = self.guard.ledger
        if self.setup.rules:
            ledger.recall(await self.archive.ledger_entries())
        start = len(ledger.entries)
        with self.guard.turn(readable(self.content), self.user):
            self._tell_the_ledger()
            team = await self._build()
            result = await with_grace(self._result_of(team), self.runner.brake.stop)
            self.runner.brake.raise_if_on()
            self.guard.send_backs.is_waiting = bool(self.runner.approvals.new_questions)
            if self.guard.send_backs.is_waiting:
                return None
            if result is None or result.interrupts:
                raise RuntimeError("The team stopped to wait, but asked no question.")
            self.runner.effects.catch_up_ledger()
            if self.runner.had_an_outage:  # That is the cause of any work that is left undone.
                self._raise_if_failed(team)
            if undone := self.guard.send_backs.undone():
                raise Refused(undone)
            turn, output = self._ending(team, result)
        return Finished(turn, output, self.recall.memory_of(team), ledger.entries[start:])

    def _tell_the_ledger(self) -> None:
        for entry in self.journal.approval_entries():
            self.guard.ledger.note(**entry)
        for step in self.journal.effects():
            if step.is_from_a_closed_try and step.status == CallStatus.DONE:
                self.guard.ledger.count_in_this_turn(step.call)

    async def _build(self) -> Any:
        team = self.turn.team = self.setup.team(self.cast)
        if not isinstance(team, Agent | Swarm | Graph):
            raise TypeError(f"A team must be an Agent, a Swarm or a Graph, and not {team!r}.")
        await self.recall.load(team)
        for part in all_in(team):
            if isinstance(part, Agent):
                self._tools.update(part.tool_registry.registry)
            elif isinstance(part, Graph):
                in_a_fixed_order(part)
            elif isinstance(part, Swarm) and part is not team:
                members = [member for _, member in parts_of(part)]
                tools = [tool for member in members for tool in member.tool_registry.registry]
                self.guard.reach.update(dict.fromkeys(members, tools))
        check_effects(self.setup.effects_given_by_name, self._tools)
        self.recall.restore(team, self.cast.roles, self.runner.token)
        self.turn.reports = self.recall.reports()
        return team

    def _prepare(self, agent: Agent, handlers: Any) -> None:
        """Add the hooks that every agent gets, besides the journal's and the rules'."""
        if not self._tools.issuperset(agent.tool_registry.registry):
            self._tools.update(agent.tool_registry.registry)
            check_effects(self.setup.effects_given_by_name, self._tools)
        turns = self.cast.turns.get(agent, MAX_TURNS) + len(agent.tool_registry.registry)
        own: list[Any] = [StopReasonCheck(turns, lambda: not self._has_begun), RetryBrokenStreams()]
        for hook in [*own, *self.recall.hooks_for(agent)]:
            hook.register_hooks(handlers)
        handlers.add_callback(AfterModelCallEvent, self._note_the_start)
        if any(map(is_a_sub_agent, agent.tool_registry.registry.values())):
            _limit_parallel_sub_agents(handlers)
            handlers.add_callback(AfterToolsEvent, end_if_delegated)
        if self.progress and not self.setup.reply and agent not in self.cast.reporters:
            showing = self.progress.middleware(self._may_show, self.guard.made_up)
            handlers.add_middleware(InvokeModelStage, showing)

    def _note_the_start(self, event: AfterModelCallEvent) -> None:
        if event.stop_response and event.stop_response.stop_reason != "guardrail_intervened":
            self._has_begun = True

    def _may_show(self) -> bool:
        is_in_doubt = self.guard.send_backs.undone() or self.runner.results.failed.calls
        return not is_in_doubt and replies.talks_to_the_user(self.turn.team, here())

    async def _result_of(self, team: Any) -> Any:
        limits: Limits = {**ASK_AGAIN, **(self.setup.limits or {})}
        content, result = deepcopy(self.content), None
        events = team.stream_async(content, invocation_state=self.turn.state(), limits=limits)
        try:
            async with aclosing(events):
                async for event in events:
                    result = event.get("result", result)
        except InterruptException:  # From a node of the user's own, whose agent needs approval.
            if not self.runner.approvals.new_questions:
                raise
        except Exception:
            self.runner.brake.raise_if_on()  # The SDK may have wrapped the real cause.
            raise
        return result

    def _raise_if_failed(self, team: Any) -> None:
        if not isinstance(team, Agent):
            raise_unless_completed(team, self.runner.cancelled)
        self.runner.results.failed.raise_if_any()

    def _ending(self, team: Any, result: Any) -> tuple[PastTurn, Any]:
        self._raise_if_failed(team)
        if isinstance(team, Swarm):
            turn, output = replies.of_a_swarm(team, self.turn)
        elif isinstance(team, Graph):
            turn, output = replies.of_a_graph(team, self.turn, self.cast.reporters)
        else:
            turn = PastTurn(said=self.turn.message, reply=str(result).strip())
            output = result.structured_output
        if self.setup.reply:
            turn.reply = str(self.setup.reply(result) or "").strip()
        if not turn.reply.strip():
            raise RuntimeError("The team ended with no reply.")
        turn.reply = self.guard.made_up.masked(turn.reply)
        return turn, output


def _limit_parallel_sub_agents(handlers: Handlers) -> None:
    """The SDK starts all the calls of one reply together."""
    slots = asyncio.Semaphore(AT_ONCE)

    async def in_a_slot(context: ExecuteToolContext, run: Any) -> AsyncIterator[Any]:
        async with slots if is_a_sub_agent(context.tool) else asyncio.Lock():
            async for event in run(context):
                yield event

    handlers.add_middleware(ExecuteToolStage, in_a_slot)
