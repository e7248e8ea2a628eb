"""`Desk` holds what a pattern needs to handle one request: the shop's tools, models and rules."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from functools import cache
from inspect import ismethod
from typing import Any

from strands import Agent, tool
from strands.multiagent import Swarm
from strands.multiagent.graph import Graph
from strands.storage import InMemoryStorage, Storage
from strands.tools.executors import SequentialToolExecutor

from strands_scenarios import ModelFor, RunFailed
from strands_team import AskFirst, Conversation, Refused, Reply, Role, Waiting
from strands_team.outcomes import Message

from .prompts import PROMPTS
from .records import RefundRequest
from .rules import NEEDS, TOOLS, Rules, needs_approval
from .shop import Shop
from .steering import Tone

EVERY_STEP = tuple(name for names in TOOLS.values() for name in names)

Prompt = Message
"""The customer's request, or a person's answers when a run resumes after an approval."""
Result = Reply | Waiting
Wiring = Callable[["Desk", Prompt], Awaitable[Result]]


@dataclass
class Desk:
    shop: Shop
    request: RefundRequest
    model_for: ModelFor
    rules: bool = True
    cedar: bool = False
    storage: Storage = field(default_factory=InMemoryStorage)
    seconds: float = 3600
    """The time limit for a Swarm or an A2A service."""

    async def send(
        self,
        team: Callable[[], Agent | Swarm | Graph],
        prompt: Prompt,
        sub_agents: Collection[str] = (),
    ) -> Result:
        """Run the team in a `Conversation`. Raise `RunFailed` unless it ends or needs approval."""
        rules = Rules(self.shop, self.request)
        # Every write to the shop has a unique key, so repeating a call is safe. That is why no tool
        # is declared to the Conversation as a side effect.
        conversation = Conversation(
            lambda _: team(),
            [Role(name, PROMPTS[name], TOOLS[name], NEEDS[name]) for name in TOOLS],
            rules=rules.all() if self.rules else rules.minimum(),
            sub_agents=sub_agents,
            storage=self.storage,
            limits={"turns": 30},
        )
        try:
            result = await conversation.send(prompt)
        except RuntimeError as error:
            if isinstance(error, Refused) or type(error) is RuntimeError:
                raise RunFailed(str(error)) from error
            raise
        done = self.shop.done()
        if not result.interrupts and self.request.topic == "refund" and not done.is_decided:
            raise RunFailed("The agents stopped before a decision was carried out.")
        if not result.interrupts and not done.confirmed:
            raise RunFailed("The agents stopped before the customer was told.")
        return result

    def tools(self, *names: str) -> list[Any]:
        return [_tool_of(getattr(self.shop, name)) for name in names]

    def options(self) -> dict[str, Any]:
        """Return the options for every agent in this task, as in `Agent(..., **desk.options())`."""
        interventions = []
        if self.cedar:
            from .cedar import refund_limit

            interventions.append(refund_limit())
        return {
            "hooks": [AskFirst("issue_refund", only_if={"issue_refund": needs_approval})],
            "interventions": interventions,
            "plugins": [Tone(self._tone_judge)] if self.rules else [],
            # By default a reply's tool calls run in parallel, so a rule's verdict would depend on
            # timing.
            "tool_executor": SequentialToolExecutor(),
            "callback_handler": None,
        }

    def _tone_judge(self) -> Agent:
        model = self.model_for("tone")
        return Agent(name="tone", model=model, system_prompt=PROMPTS["tone"], callback_handler=None)


def _tool_of(method: Callable[..., Any]) -> Any:
    """Return `tool(method)`, but build the schema only once, as `@tool` in a class would."""
    if not ismethod(method):
        return tool(method)
    return _unbound_tool(method.__func__).__get__(method.__self__)


_unbound_tool = cache(tool)
