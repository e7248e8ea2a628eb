"""Everything that a pattern needs to handle one request: agents with their rules, and sessions."""

from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cache
from inspect import ismethod
from typing import Any

from strands import Agent, tool
from strands.agent import AgentResult
from strands.interventions import InterventionHandler
from strands.multiagent.base import MultiAgentResult, Status
from strands.session import SnapshotSessionManager
from strands.storage import InMemoryStorage, Storage
from strands.tools.executors import SequentialToolExecutor
from strands.types.agent import Limits
from strands.types.interrupt import InterruptResponseContent

from strands_scenarios import ModelFor, RunFailed

from .guards import Approval, Completion, Rules, Tone
from .ledger import Ledger
from .prompts import PROMPTS
from .records import RefundRequest
from .rules import TOOLS as TOOLS
from .shop import Shop

LIMITS: Limits = {"turns": 30}
EVERY_STEP = tuple(name for names in TOOLS.values() for name in names)

Prompt = str | list[InterruptResponseContent]
"""The request, or a person's answers when an interrupted run goes on."""
Result = AgentResult | MultiAgentResult
Wiring = Callable[["Desk", Prompt], Awaitable[Result]]


class Unfinished(RunFailed):
    """The agents stopped with the job not done. `result` is what the SDK returned."""

    def __init__(self, why: str, result: Result) -> None:
        super().__init__(why)
        self.result = result


@dataclass
class Desk:
    shop: Shop
    request: RefundRequest
    model_for: ModelFor
    rules: bool = True
    cedar: bool = False
    storage: Storage = field(default_factory=InMemoryStorage)
    seconds: float = 3600
    """The time that a Swarm or a service has."""

    def __post_init__(self) -> None:
        self.ledger = Ledger(self.shop, self.request)
        self._guard = Rules(self.ledger) if self.rules else None
        self._interventions: list[InterventionHandler] = [Approval(self.ledger, self._guard)]
        if self.cedar:
            from .cedar import refund_limit

            self._interventions.append(refund_limit(self.ledger))

    def tools(self, *names: str) -> list[Any]:
        return [_tool_of(getattr(self.shop, name)) for name in names]

    def session(self, name: str = "main") -> SnapshotSessionManager:
        """Holds an interrupted run. Give it to the outermost agent, Swarm or Graph only."""
        return SnapshotSessionManager(name, storage=self.storage)

    def agent(
        self,
        role: str,
        *,
        tools: Iterable[Any] | None = None,
        responsible_for: Collection[str] = (),
        brief: str = "",
        session: SnapshotSessionManager | None = None,
        sees_to: Collection[str] = (),
    ) -> Agent:
        """A fresh agent under the run's rules, with its role's tools unless others are given.

        It may not stop while a step of its own is due, or one in `responsible_for` that it has not
        handed off. `sees_to` is another name for that.
        """
        guard, steps = self._guard, {*responsible_for, *sees_to}
        return Agent(
            name=role,
            description=PROMPTS[role].partition(".")[0],
            model=self.model_for(role),
            system_prompt=f"{PROMPTS[role]}\n{brief}".strip(),
            tools=self.tools(*TOOLS[role]) if tools is None else list(tools),
            # Every agent needs these: a parent's rules do not reach its sub-agents.
            hooks=[guard] if guard else [],
            interventions=self._interventions,
            plugins=[Completion(guard, steps), Tone(guard, self._tone_judge)] if guard else [],
            # By default one turn's calls run at once, and what a rule finds depends on timing.
            tool_executor=SequentialToolExecutor(),
            session_manager=session,
            callback_handler=None,
        )

    def checked(self, result: Result) -> Result:
        """The result, if the job is done or waits for a person. Every wiring ends with this,
        because the SDK does not raise when agents stop early or reach a limit."""
        if result.interrupts:
            return result
        if isinstance(result, AgentResult) and result.stop_reason != "end_turn":
            raise Unfinished(f"The run stopped early: {result.stop_reason}", result)
        if isinstance(result, MultiAgentResult) and result.status != Status.COMPLETED:
            failures = (node for node in result.results.values() if node.status == Status.FAILED)
            raise Unfinished(
                f"The run stopped early: {next(failures, 'a limit was reached')}", result
            )
        known = self.ledger.read()
        if self.request.topic == "refund" and not (known.paid or known.declined):
            raise Unfinished("The agents stopped before a decision was carried out.", result)
        if not known.confirmed:
            raise Unfinished("The agents stopped before the customer was told.", result)
        return result

    def _tone_judge(self) -> Agent:
        model = self.model_for("tone")
        return Agent(name="tone", model=model, system_prompt=PROMPTS["tone"], callback_handler=None)


def _tool_of(method: Callable[..., Any]) -> Any:
    """As `tool(method)`, but it works out the schema only once, as `@tool` in a class would."""
    if not ismethod(method):
        return tool(method)
    return _unbound_tool(method.__func__).__get__(method.__self__)


_unbound_tool = cache(tool)


def answers(interrupt_ids: Iterable[str], response: object) -> Prompt:
    """The prompt that lets an interrupted agent, Swarm or Graph go on."""
    return [{"interruptResponse": {"interruptId": i, "response": response}} for i in interrupt_ids]
