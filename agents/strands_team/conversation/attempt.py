"""One attempt at one message: builds a new team, and runs it against the message's journal."""

from collections.abc import Sequence
from contextlib import aclosing, suppress
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from strands import Agent
from strands.hooks import AfterModelCallEvent
from strands.interrupt import InterruptException
from strands.middleware import InvokeModelStage
from strands.multiagent import Swarm
from strands.multiagent.graph import Graph
from strands.types.agent import Limits

from ..approval import Approver, hooks_of
from ..outcomes import Json, Refused
from ..retries import RetryBrokenStreams
from ..roles import names_of
from ..rules import Guard
from ..rules.blocked import Assignment
from ..rules.calls import identity
from ..rules.spelling import check_effects
from ..stop_reasons import MAX_TURNS, StopReasonCheck
from ..teams import all_in, parts_of, raise_unless_completed
from . import replies
from .at_once import limit_sub_agents
from .cancelling import with_grace
from .entries import AttemptStarted, CallStatus, Forgotten, Question
from .journal import Journal
from .messages import readable, text_in
from .progress import Progress
from .recall import Recall
from .replay import interception
from .replay.positions import Position, Run, current, here
from .replay.rewind import Rewind
from .replay.runner import Runner
from .setup import Setup
from .storage.archive import Archive
from .storage.record import Memory, PastTurn

ASK_AGAIN: Limits = {"structured_output_attempts": 1_000_000}
"""Without this limit, the SDK asks only once for structured output. `StopReasonCheck` sets the real
maximum."""


@dataclass(frozen=True)
class Finished:
    """What a successful attempt produced, for `closing` to store."""

    turn: PastTurn
    output: Any
    memory: Memory
    ledger_entries: list[Json]


class MessageAttempt:
    """One run of the team. With `is_dry`, it only replays, and stops at the first new step."""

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
        self.guard = Guard(
            setup.rules, setup.roles, setup.new_ledger(), effects, sub_agents=setup.sub_agents
        )
        tell = progress.tell if progress else None
        unknown = archive.record.unknown
        self.runner = Runner(
            journal, self.guard, effects, unknown, self._prepare, tell, setup.limits or {}, is_dry
        )
        self.team: Any = None
        self._state = {**invocation_state, "user": self.user}
        self._roles = {role.name: role for role in setup.roles}
        self._lists_began: dict[str, int] = {}
        memory = archive.record.memory
        self.recall = Recall(archive, deepcopy(memory) if is_dry else memory.model_copy())
        self._tools = {name for role in setup.roles for name in names_of(role.tools)}
        self._has_begun = False
        self._recorded_before = set(journal.calls)

    async def run(self, *, is_a_retry: bool = False) -> Finished | None:
        """Run the team. Return None if it stopped to ask `runner.approvals.new_questions`."""
        interception.install()
        self.journal.add(AttemptStarted())
        if is_a_retry:  # Until this is stored, another process reports how the last attempt ended.
            await self.journal.try_to_save()
        token = current.set(Position(self.runner))
        try:
            finished = await self._run()
        except BaseException:
            await self.runner.stop_signal.stop()
            raise
        finally:
            current.reset(token)
        self.runner.end()
        return finished

    async def own_approvers(self, questions: Sequence[Question]) -> dict[str, list[Approver]]:
        """Replay up to the open questions, and return the approvers in the hooks that asked them.

        If the code has changed and the replay no longer reaches a question, every approver that the
        team has for that tool counts.
        """
        with suppress(Exception):
            await self.run()
        found = dict(self.runner.approvals.own_approvers)
        agents = [part for part in all_in(self.team) if isinstance(part, Agent)]
        hooks = [*self.runner.approval_hooks, *(h for agent in agents for h in hooks_of(agent))]
        for question in questions:
            if (call := question.call) and question.id not in found:
                found[question.id] = [
                    h.approver for h in hooks if h.approver and call.tool in h.tools
                ]
        return found

    def rewound(self, error: Exception | None) -> Forgotten:
        """Return the steps that a retry must not replay, because they may have caused the error.

        `error` is None when the message is waiting for approval. A sub-agent that failed is then
        run again after the answer.
        """
        rewind, runner = Rewind(self.journal), self.runner
        failed_calls = runner.results.failed.calls
        rewind.after_failed_agents(runner.failed_runs)
        for step in failed_calls:
            rewind.after_call(step.key)
        has_another_cause = runner.had_an_outage or failed_calls or runner.stop_signal.was_triggered
        if isinstance(error, Refused) or (error and not has_another_cause):
            rewind.to_the_last_effect()
        return Forgotten(keys=sorted(rewind.keys))

    async def _run(self) -> Finished | None:
        ledger = self.guard.ledger
        if self.setup.rules:
            ledger.recall(await self.archive.ledger_entries())
        start = len(ledger.entries)
        with self.guard.turn(readable(self.content), self.user):
            self._update_ledger()
            team = await self._build()
            result = await with_grace(self._result_of(team), self.runner.stop_signal.stop)
            self.runner.stop_signal.raise_if_on()
            self.guard.reminders.is_waiting = bool(self.runner.approvals.new_questions)
            if self.guard.reminders.is_waiting:
                return None
            if result is None or result.interrupts:
                raise RuntimeError(
                    "The team was interrupted, but left no request for a person to answer."
                )
            self.runner.effects.catch_up_ledger()
            if self.runner.had_an_outage:  # Report the outage, not the work it left undone.
                self._raise_if_failed(team)
            if undone := self.guard.reminders.undone():
                raise Refused(undone)
            turn, output = self._final_result(team, result)
        return Finished(turn, output, self.recall.memory_of(team), ledger.entries[start:])

    def _update_ledger(self) -> None:
        """Add this message's approvals, and the effects of its closed attempts, to the ledger."""
        for entry in self.journal.approval_entries():
            self.guard.ledger.note(**entry)
        for step in self.journal.effects():
            if step.is_from_a_closed_try and step.status == CallStatus.DONE:
                self.guard.ledger.count_in_this_turn(step.call)

    async def _build(self) -> Any:
        team = self.team = self.setup.team(self.setup.model_for)
        if not isinstance(team, Agent | Swarm | Graph):
            raise TypeError(
                f"The team function returned {team!r}. It must return an Agent, a Swarm or a Graph."
            )
        await self.recall.load(team)
        for part in all_in(team):
            if isinstance(part, Agent):
                self._tools.update(part.tool_registry.registry)
            elif isinstance(part, Swarm) and part is not team:
                members = [member for _, member in parts_of(part)]
                tools = [tool for member in members for tool in member.tool_registry.registry]
                self.guard.reach.update(dict.fromkeys(members, tools))
        check_effects(self.setup.effects_given_by_name, self._tools)
        self.recall.restore(team, self._roles, self.runner.token)
        return team

    def _prepare(self, agent: Agent, handlers: Any) -> None:
        """Add the hooks that every agent gets, apart from those of the journal and the rules."""
        if not self._tools.issuperset(agent.tool_registry.registry):
            self._tools.update(agent.tool_registry.registry)
            check_effects(self.setup.effects_given_by_name, self._tools)
        if node := self._each_node_of(agent):
            self._add_to_each_node(agent, node)
        turns = self._max_turns(agent)
        own: list[Any] = [StopReasonCheck(turns, lambda: not self._has_begun), RetryBrokenStreams()]
        for hook in [*own, *self.recall.hooks_for(agent)]:
            hook.register_hooks(handlers)
        handlers.add_callback(AfterModelCallEvent, self._note_the_start)
        limit_sub_agents(agent, handlers, self.setup.sub_agents)
        if self.progress and not self.setup.reply and agent.name not in self.setup.checkers:
            showing = self.progress.middleware(self._may_show, self.guard.made_up)
            handlers.add_middleware(InvokeModelStage, showing)

    def _max_turns(self, agent: Agent) -> int:
        """Return the agent's limit on turns, which grows with the number of roles that it plays."""
        tools = agent.tool_registry.registry.keys()
        played = sum(1 for role in self.setup.roles if tools & names_of(role.tools))
        return MAX_TURNS * max(played, 1) + len(tools)

    def _each_node_of(self, agent: Agent) -> Run | None:
        """Return the Graph node that created this agent for one item of a role's `each`, if any."""
        role, run = self._roles.get(agent.name), here().run
        is_in_a_node = run and not isinstance(run.worker, Agent | Swarm | Graph)
        return run if role and role.each and is_in_a_node else None

    def _add_to_each_node(self, agent: Agent, node: Run) -> None:
        """Mark the agent as parallel with the other items, even if it had to wait for a slot."""
        blocked = self.guard.blocked
        given_at = self._lists_began.setdefault(node.key, blocked.now())
        blocked.note_start(identity(agent), Assignment(identity(agent), given_at))
        self.recall.add_to_node(agent, node.worker)

    def _note_the_start(self, event: AfterModelCallEvent) -> None:
        if event.stop_response and event.stop_response.stop_reason != "guardrail_intervened":
            self._has_begun = True

    def _may_show(self) -> bool:
        """Return whether the text that the current agent writes can be streamed to the user."""
        is_in_doubt = self.guard.reminders.undone() or self.runner.results.failed.calls
        return not is_in_doubt and replies.talks_to_the_user(self.team, here())

    async def _result_of(self, team: Any) -> Any:
        limits: Limits = {**ASK_AGAIN, **(self.setup.limits or {})}
        content, result = deepcopy(self.content), None
        events = team.stream_async(content, invocation_state=self._state, limits=limits)
        try:
            async with aclosing(events):
                async for event in events:
                    result = event.get("result", result)
        except InterruptException:  # An agent inside one of the app's own nodes needs approval.
            if not self.runner.approvals.new_questions:
                raise
        except Exception:
            self.runner.stop_signal.raise_if_on()  # The SDK may have wrapped the real cause.
            raise
        return result

    def _raise_if_failed(self, team: Any) -> None:
        if not isinstance(team, Agent):
            raise_unless_completed(team, self.runner.cancelled)
        if (failed := self.runner.results.failed).calls:
            # If the lead went on to a side effect, every retry would replay the same failure.
            # Running the failed call again could repeat what the lead did instead of it. So stop
            # raising, and report the failure in the reply.
            rewind = Rewind(self.journal)
            replayed = (step for step in failed.calls if step.key in self._recorded_before)
            failed.give_up([step for step in replayed if rewind.was_built_on(step.key)])
        failed.raise_if_any()

    def _final_result(self, team: Any, result: Any) -> tuple[PastTurn, Any]:
        self._raise_if_failed(team)
        said = text_in(self.content)
        if isinstance(team, Swarm):
            turn, output = replies.of_a_swarm(team, said)
        elif isinstance(team, Graph):
            turn, output = replies.of_a_graph(team, said, self._roles, self.setup.checkers)
        else:
            turn = PastTurn(said=said, reply=str(result).strip())
            output = result.structured_output
        if self.setup.reply:
            turn.reply = str(self.setup.reply(result) or "").strip()
        if not turn.reply.strip():
            raise RuntimeError(
                "The team finished with an empty reply. If you gave Conversation a `reply=` "
                "function, check that it returns text."
            )
        turn.reply = self.guard.made_up.masked(turn.reply)
        return turn, output
