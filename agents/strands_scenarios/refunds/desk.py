"""Everything that a pattern needs to handle one request: its agents, under the shop's rules."""

from collections.abc import Awaitable, Callable, Iterable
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
from strands_team import AskFirst, Cast, Conversation, Refused, Reply, Role, Waiting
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
    _cast: Cast | None = field(default=None, init=False, repr=False)

    async def send(self, team: Callable[[], Agent | Swarm | Graph], prompt: Prompt) -> Result:
        """Has the team do the job. It raises unless that is done, or waits for a person."""

        def wiring(cast: Cast) -> Agent | Swarm | Graph:
            self._cast = cast
            return team()

        rules = Rules(self.shop, self.request)
        # Each tool has a key, so to call it again is safe, and none is listed as an effect.
        conversation = Conversation(
            wiring,
            [Role(name, PROMPTS[name], TOOLS[name], NEEDS[name]) for name in TOOLS],
            rules=rules.all() if self.rules else rules.least(),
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

    def agent(self, role: str, *, tools: Iterable[Any] | None = None, brief: str = "") -> Agent:
        """A fresh agent, with its role's tools unless others are given."""
        if not self._cast:
            raise RuntimeError("Make the agents inside the function that you give Desk.send.")
        interventions = []
        if self.cedar:
            from .cedar import refund_limit

            interventions.append(refund_limit(self._cast.guard.ledger))
        return Agent(
            name=role,
            description=PROMPTS[role].partition(".")[0],
            model=self.model_for(role),
            system_prompt=f"{PROMPTS[role]}\n{brief}".strip(),
            tools=self.tools(*TOOLS[role]) if tools is None else list(tools),
            hooks=[AskFirst("issue_refund", only_if={"issue_refund": needs_approval})],
            interventions=list(interventions),
            plugins=[Tone(self._cast.guard, self._tone_judge)] if self.rules else [],
            # By default one turn's calls run at once, and what a rule finds depends on timing.
            tool_executor=SequentialToolExecutor(),
            callback_handler=None,
        )

    def _tone_judge(self) -> Agent:
        model = self.model_for("tone")
        return Agent(name="tone", model=model, system_prompt=PROMPTS["tone"], callback_handler=None)


def _tool_of(method: Callable[..., Any]) -> Any:
    """As `tool(method)`, but it works out the schema only once, as `@tool` in a class would."""
    if not ismethod(method):
        return tool(method)
    return _unbound_tool(method.__func__).__get__(method.__self__)


_unbound_tool = cache(tool)
