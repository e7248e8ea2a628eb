"""Runs the agents of one attempt, with the journal, the rules and the limits around each."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from strands import Agent, hooks
from strands.agent import AgentResult
from strands.interrupt import InterruptException
from strands.middleware import ExecuteToolStage
from strands.multiagent import Status, Swarm
from strands.multiagent.base import MultiAgentResult
from strands.multiagent.graph import Graph
from strands.types.agent import Limits

from ...approval import AskFirst, hooks_of
from ...outcomes import Event
from ...roles import add_approvals
from ...rules import Guard
from ..cancelling import StopSignal
from ..entries import AgentRaised, AgentStarted, RecordedCall
from ..journal import Journal
from . import sharing
from .approvals import Approvals, waiting
from .decisions import Decisions
from .effects import Effects
from .interception import Handlers, install_for_nodes
from .model_calls import ModelCalls
from .nodes import Nodes
from .positions import AGENT, Position, Run, StepTracker, current
from .results import Results
from .tool_calls import ToolCalls


class Runner:
    def __init__(
        self,
        journal: Journal,
        guard: Guard,
        effect_tools: set[str],
        earlier_unknown: Sequence[RecordedCall],
        prepare: Callable[[Agent, Handlers], None],
        tell: Callable[[Event], None] | None,
        limits: Limits,
        is_dry: bool,
    ) -> None:
        """`prepare` adds an agent's other hooks, and `tell` receives the events for a stream."""
        self.journal, self.guard, self.prepare, self.tell = journal, guard, prepare, tell
        self.tracker, self.stop_signal = tracker, stop_signal = StepTracker(journal), StopSignal()
        self.effects = effects = Effects(
            journal, tracker, guard.ledger, guard.rules, earlier_unknown
        )
        self.approvals = approvals = Approvals(journal, tracker, guard.roles)
        self.decisions = guard.replay = Decisions(
            journal, tracker, effects, approvals, effect_tools
        )
        self.model_calls = ModelCalls(journal, tracker, stop_signal, limits, is_dry=is_dry)
        self.results = results = Results(journal, tracker, guard, effects)
        self.tool_calls = ToolCalls(
            journal, tracker, guard, results, approvals, stop_signal, tell, is_dry
        )
        self.nodes = Nodes(journal, is_dry=is_dry)
        self.handlers: WeakKeyDictionary[Agent, Handlers] = WeakKeyDictionary()
        self.cancelled: WeakSet[Any] = WeakSet()
        self.approval_hooks: list[AskFirst] = []
        self.failed_runs: list[str] = []
        """The agents that raised, for a reason other than an outage."""
        self.had_an_outage = self.has_ended = False
        self.token = object()
        """Identifies this attempt in places where a reference to it would keep it in memory."""

    def end(self) -> None:
        """Release the agents and hooks, so that they are freed without the garbage collector.

        This is not called after a failure, because the hooks must stop any thread that is still
        running.
        """
        self.has_ended = True
        self.handlers.clear()
        del self.prepare

    def cover(self, agent: Agent) -> None:
        """Add this message's hooks and middleware to an agent."""
        if agent in self.handlers:
            return
        add_approvals(agent, self.guard.roles)
        handlers = Handlers(agent)
        self.approval_hooks += hooks_of(agent)
        self.decisions.effect_tools.update(t for hook in hooks_of(agent) for t in hook.tools)
        handlers.add_callback(hooks.MessageAddedEvent, self._note_message)
        self.decisions.register(handlers)
        self.guard.register_callbacks(handlers)
        handlers.add_middleware(ExecuteToolStage, self.guard.around_tool)
        self.model_calls.register(handlers, agent)
        self.tool_calls.register(handlers)
        self.prepare(agent, handlers)
        handlers.attach_to(agent)
        self.handlers[agent] = handlers

    async def run(
        self, worker: Any, stream: Callable[[Any], Any], prompt: Any, outer: Position, state: Any
    ) -> AsyncIterator[Any]:
        """Run an agent, a team or a Graph node, in place of its own `stream_async`.

        If an interrupt already has an answer, the run is resumed here, so that no outer team or
        tool has to pass the answer down.
        """
        run = self._begin(worker, prompt, outer)
        inside: Position | None = Position(self, run.key, run, outer.call)
        callers = current.get()
        try:
            while True:
                stopped = None
                current.set(inside)
                events = stream(prompt)
                if not isinstance(worker, Agent | Swarm | Graph):
                    events = self.nodes.run(worker, run.key, events, {} if state is None else state)
                async with aclosing(events):
                    async for event in events:
                        if _has_failed(event):
                            self._note_no_report(run)
                        if _interrupts_in(event):
                            stopped = event
                            continue
                        # A generator runs in its reader's context, so swap positions at each yield.
                        mine = current.get()
                        current.set(callers)
                        try:
                            yield event
                        finally:
                            current.set(mine)
                if not stopped or not (prompt := self._responses(run, stopped["result"])):
                    break
        except BaseException as error:
            self._note_error(run, error)
            raise
        finally:
            current.set(callers)
            self.tracker.leave(run.key)
            run.calls = {}
            if self.tell and isinstance(worker, Agent):
                self.tell(Event("end", worker.name))
        if stopped:
            yield stopped

    def _begin(self, worker: Any, prompt: Any, outer: Position) -> Run:
        self.stop_signal.raise_if_on()
        try:
            sharing.check(worker, self.token)
            if isinstance(worker, Agent):
                self.cover(worker)
        except ValueError as mistake:  # In a tool, this would only become an error result.
            self.stop_signal.trigger(mistake)
            raise
        if isinstance(worker, Graph):
            install_for_nodes(worker)
        name = _name_of(worker, outer)
        run = Run(self.tracker.new_key(outer.key, AGENT, name, prompt), worker, outer)
        self.tracker.enter(run.key)
        self.journal.add(AgentStarted(key=run.key))
        if outer.call and outer.call.has_started:
            outer.call.ran_agents = True
        if self.tell and isinstance(worker, Agent):
            self.tell(Event("start", name))
        return run

    def _responses(self, run: Run, result: Any) -> Any:
        if responses := self.approvals.responses(run, result.interrupts):
            return responses
        result.interrupts = [waiting(run.key)]
        if run.outer.call:
            run.outer.call.agent_waits = True
        return None

    def _note_error(self, run: Run, error: BaseException) -> None:
        if isinstance(error, asyncio.CancelledError):
            self._note_no_report(run)
            if isinstance(run.worker, Agent):
                self.cancelled.add(run.worker)
        if not isinstance(error, Exception) or isinstance(error, InterruptException):
            return
        self._note_no_report(run)
        if run.outer.call and run.outer.call.has_started:
            run.outer.call.agent_failed = True
        if run.model_is_down:
            self.had_an_outage = True
        elif isinstance(run.worker, Agent):
            self.failed_runs.append(run.key)

    def _note_no_report(self, run: Run) -> None:
        self.journal.add(AgentRaised(key=run.key))
        self.effects.note_failure(run.key)

    def _note_message(self, event: hooks.MessageAddedEvent) -> None:
        sharing.note_messages(event.agent)


def _name_of(worker: Any, outer: Position) -> str:
    """Return the name to use in a key. A Graph node uses its id, as its class may not be unique."""
    if isinstance(worker, Agent):
        return worker.name
    graph = outer.run and outer.run.worker
    nodes = graph.nodes.items() if isinstance(graph, Graph) else ()
    return next((name for name, node in nodes if node.executor is worker), type(worker).__name__)


def _has_failed(event: Any) -> bool:
    """Return whether a Swarm or a Graph has failed. They do not raise when they reach a limit."""
    result = event.get("result")
    return isinstance(result, MultiAgentResult) and result.status == Status.FAILED


def _interrupts_in(event: Any) -> bool:
    result = event.get("result")
    return isinstance(result, AgentResult | MultiAgentResult) and bool(result.interrupts)
