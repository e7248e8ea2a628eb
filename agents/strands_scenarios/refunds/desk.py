"""Everything that a pattern needs to handle one request: the shop's tools and its rules."""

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
"""The request, or a person's answers when an interrupted run goes on."""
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
    """The time that a Swarm or a service has."""

    async def send(
        self,
        team: Callable[[], Agent | Swarm | Graph],
        prompt: Prompt,
        sub_agents: Collection[str] = (),
    ) -> Result:
        """Have the team do the job, in a `Conversation`. Raise unless it is done, or waits."""
        rules = Rules(self.shop, self.request)
        # Each tool has a key, so to call it again is safe, and none is listed as an effect.
        conversation = Conversation(
            lambda _: team(),
            [Role(name, PROMPTS[name], TOOLS[name], NEEDS[name]) for name in TOOLS],
            rules=rules.all() if self.rules else rules.least(),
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
        """Return what every agent of the shop takes, as in `Agent(..., **desk.options())`."""
        interventions = []
        if self.cedar:
            from .cedar import refund_limit

            interventions.append(refund_limit())
        return {
            "hooks": [AskFirst("issue_refund", only_if={"issue_refund": needs_approval})],
            "interventions": interventions,
            "plugins": [Tone(self._tone_judge)] if self.rules else [],
            # By default one turn's calls run at once, and what a rule finds depends on timing.
            "tool_executor": SequentialToolExecutor(),
            "callback_handler": None,
        }

    def _tone_judge(self) -> Agent:
        model = self.model_for("tone")
        return Agent(name="tone", model=model, system_prompt=PROMPTS["tone"], callback_handler=None)


def _tool_of(method: Callable[..., Any]) -> Any:
    """As `tool(method)`, but it works out the schema only once, as `@tool` in a class would."""
    if not ismethod(method):
        return tool(method)
    return _unbound_tool(method.__func__).__get__(method.__self__)


_unbound_tool = cache(tool)
