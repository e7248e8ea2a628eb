"""One try at one message: the team is built afresh, and run over the message's journal."""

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
from ..endings import MAX_TURNS, StopReasonCheck
from ..outcomes import Json, Refused
from ..retries import RetryBrokenStreams
from ..roles import names_of
from ..rules import Guard
from ..rules.blocked import Assignment
from ..rules.calls import identity
from ..rules.spelling import check_effects
from ..teams import all_in, parts_of, raise_unless_completed
from . import replies
from .at_once import limit_sub_agents
from .cancelling import with_grace
from .entries import CallStatus, Forgotten, Question, Tried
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
"""Unless this is set, the SDK asks only once for structured output. `StopReasonCheck` bounds it."""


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
        agents = [part for part in all_in(self.team) if isinstance(part, Agent)]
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
        team = self.team = self.setup.team(self.setup.model_for)
        if not isinstance(team, Agent | Swarm | Graph):
            raise TypeError(f"A team must be an Agent, a Swarm or a Graph, and not {team!r}.")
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
        """Add the hooks that every agent gets, besides the journal's and the rules'."""
        if not self._tools.issuperset(agent.tool_registry.registry):
            self._tools.update(agent.tool_registry.registry)
            check_effects(self.setup.effects_given_by_name, self._tools)
        if node := self._list_worked_on_by(agent):
            self._join_the_list(agent, node)
        turns = self._most_turns(agent)
        own: list[Any] = [StopReasonCheck(turns, lambda: not self._has_begun), RetryBrokenStreams()]
        for hook in [*own, *self.recall.hooks_for(agent)]:
            hook.register_hooks(handlers)
        handlers.add_callback(AfterModelCallEvent, self._note_the_start)
        limit_sub_agents(agent, handlers, self.setup.sub_agents)
        if self.progress and not self.setup.reply and agent.name not in self.setup.checkers:
            showing = self.progress.middleware(self._may_show, self.guard.made_up)
            handlers.add_middleware(InvokeModelStage, showing)

    def _most_turns(self, agent: Agent) -> int:
        """An agent that has the tools of several roles gets the turns of them all."""
        tools = agent.tool_registry.registry.keys()
        played = sum(1 for role in self.setup.roles if tools & names_of(role.tools))
        return MAX_TURNS * max(played, 1) + len(tools)

    def _list_worked_on_by(self, agent: Agent) -> Run | None:
        """Return the Graph node that has made this agent for one item of a role's `each`."""
        role, run = self._roles.get(agent.name), here().run
        is_in_a_node = run and not isinstance(run.worker, Agent | Swarm | Graph)
        return run if role and role.each and is_in_a_node else None

    def _join_the_list(self, agent: Agent, node: Run) -> None:
        """Items are parallel, even where one had to wait for a free slot."""
        blocked = self.guard.blocked
        given_at = self._lists_began.setdefault(node.key, blocked.now())
        blocked.note_start(identity(agent), Assignment(identity(agent), given_at))
        self.recall.add_to_node(agent, node.worker)

    def _note_the_start(self, event: AfterModelCallEvent) -> None:
        if event.stop_response and event.stop_response.stop_reason != "guardrail_intervened":
            self._has_begun = True

    def _may_show(self) -> bool:
        is_in_doubt = self.guard.send_backs.undone() or self.runner.results.failed.calls
        return not is_in_doubt and replies.talks_to_the_user(self.team, here())

    async def _result_of(self, team: Any) -> Any:
        limits: Limits = {**ASK_AGAIN, **(self.setup.limits or {})}
        content, result = deepcopy(self.content), None
        events = team.stream_async(content, invocation_state=self._state, limits=limits)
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
        if (failed := self.runner.results.failed).calls:
            # If the lead went on to an effect, each retry would replay the same failure. To run the
            # call again could repeat what the lead did in its place. So the reply reports it.
            rewind = Rewind(self.journal)
            replayed = (step for step in failed.calls if step.key in self._recorded_before)
            failed.give_up([step for step in replayed if rewind.was_built_on(step.key)])
        failed.raise_if_any()

    def _ending(self, team: Any, result: Any) -> tuple[PastTurn, Any]:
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
            raise RuntimeError("The team ended with no reply.")
        turn.reply = self.guard.made_up.masked(turn.reply)
        return turn, output
