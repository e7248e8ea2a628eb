"""Code shared by both kinds of task file: those with ROLES, and those with PATTERNS."""

import asyncio
import hashlib
import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python
from strands.models.model import Model

from strands_scenarios import ModelFor
from strands_team import Reply as TeamReply
from strands_testkit import Request, Trace
from strands_testkit.matching import Matcher
from strands_testkit.model.models import Wrapper, ask
from strands_testkit.model.reply import Reply

from .. import sdk
from ..engine.attempt import Attempt, Waiting
from ..engine.facts import Facts
from ..engine.job import Job
from .reading.facts import Fact
from .reading.user_file import UserFile


class FileFacts(Facts):
    """The facts to track, from the file's FACTS and KEEP_FROM."""

    def __init__(self, file: UserFile) -> None:
        self.file = file

    def followed(self, trace: Trace) -> Sequence[Fact]:
        return [fact.settled(_texts(trace)) for fact in self.file.facts.values()]

    def texts(self, trace: Trace) -> dict[str, list[str]]:
        return {fact.label: list(fact.found_in(_texts(trace))) for fact in self.followed(trace)}

    def finders(self, trace: Trace) -> dict[str, Matcher]:
        return {t: p for fact in self.followed(trace) for t, p in fact.found_in(()).items()}

    def kept_from(self, fact: str) -> list[str]:
        return self.file.keep_from.get(fact, [])


class FileJob(Job):
    """One case of a user's file."""

    has_answer = True
    facts: FileFacts

    def __init__(self, file: UserFile, case: str) -> None:
        self.file, self.scenario, self.case, self.inputs = file, file.scenario, case, [case]
        self.facts = FileFacts(file)

    def at_once(self, pattern: str) -> int | None:
        """Return how many agents may run at once. For a user's own wiring, AT_ONCE states this."""
        return (
            super().at_once(pattern)
            if pattern in (*self.bundled_patterns, *self.file.own_row)
            else self.file.names.get("AT_ONCE")
        )

    def fingerprint(self) -> str:
        """Return a hash of the file and of the loaded modules in its folder."""
        folder = str(Path(self.file.path).absolute().parent)
        files = {getattr(module, "__file__", None) or "" for module in list(sys.modules.values())}
        near = sorted(f for f in files if str(Path(f).parent) == folder and Path(f).is_file())
        return hashlib.sha256(
            b"".join([self.file.source, *(Path(f).read_bytes() for f in near)])
        ).hexdigest()

    def counts_as(self, role: str, agent: str, request: Request) -> bool:
        """Return whether an agent does a role's work, so that KEEP_FROM applies to the agent."""
        return agent == role

    def check_keep_from(self, run: Attempt) -> None:
        """Write the run's leaks into it, and a caveat wherever a leak could not be seen."""
        run.leaks = self.leaks(run.trace)
        roles = {role for roles in self.file.keep_from.values() for role in roles}
        if not roles:
            return
        for agent, (kind, call) in run.trace._unread_attachments().items():
            if any(self.counts_as(role, agent, call.request) for role in roles):
                run.caveats.append(f"KEEP_FROM is not checked in the {kind} sent to the {agent}.")

    def leaks(self, trace: Trace) -> dict[tuple[str, str], str]:
        """Return a sentence for each fact and agent that break KEEP_FROM."""
        leaks = {}
        calls = trace.calls  # A request that overflowed the window was still sent.
        links = {link: c.agent for c in calls for link in c.links(since=c.previous) if not link.own}
        for fact in (f for f in self.facts.followed(trace) if f.label in self.file.keep_from):
            shown = {agent for link, agent in links.items() if any(map(fact.is_in, link.texts))}
            for call in (call for call in calls if call.agent in shown and not call.previous):
                for role in self.file.keep_from[fact.label]:
                    if self.counts_as(role, call.agent, call.request):
                        who = call.agent + f", who does the {role}'s work," * (role != call.agent)
                        said = f"The {who} was shown the {fact.label}, which KEEP_FROM forbids."
                        leaks[fact.label, call.agent] = said
        return leaks


def _texts(trace: Trace) -> list[str]:
    links = (link for call in trace.calls for link in call.links(since=call.previous))
    return list(dict.fromkeys(text for link in links for text in link.texts))


class Agents:
    """Discovers the agents of a user's wiring by watching their model calls."""

    def __init__(
        self, model_for: ModelFor, on_agent: Callable[[Any], None] = lambda agent: None
    ) -> None:
        self._model_for, self.on_agent = model_for, on_agent
        self.seen: dict[int, Any] = {}
        self._reported: dict[int, Any] = {}

    def new_interrupts(self) -> list[Any]:
        """Return the unanswered interrupts that have not been returned before.

        A wiring may abandon an interrupted agent and continue with a copy, so an old interrupt can
        stay unanswered for ever.
        """
        waiting = (i for agent in self.seen.values() for i in sdk.unanswered_interrupts(agent))
        new = {id(i): i for i in waiting if id(i) not in self._reported}
        self._reported |= new
        return list(new.values())

    def model_for(self, role: str) -> Model:
        return _AgentRecorder(self._model_for(role), self)


class _AgentRecorder(Wrapper):
    """A model that records each agent that calls it."""

    def __init__(self, model: Model, agents: Agents) -> None:
        super().__init__(model)
        self._agents = agents

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        agent = (options.get("invocation_state") or {}).get("agent")
        if agent and id(agent) not in self._agents.seen:
            self._agents.seen[id(agent)] = agent
            self._agents.on_agent(agent)
        return await ask(self.inner, request, **options)


def waiting_in(result: Any, agents: Agents) -> Waiting | None:
    """Return the approvals that a run is waiting for, if any.

    They come from the SDK's result, or from the agents if the wiring turned that result into text.
    """
    interrupts = list(getattr(result, "interrupts", of_agents := agents.new_interrupts()) or ())
    if not isinstance(result, TeamReply):
        interrupts = interrupts or of_agents
    if not interrupts:
        return None
    reasons = [
        to_jsonable_python(interrupt.reason or interrupt.name, fallback=str)
        for interrupt in interrupts
    ]
    return Waiting(
        [interrupt.id for interrupt in interrupts], reasons[0] if len(reasons) == 1 else reasons
    )


async def called(function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """Call one of the user's functions, which may be sync or async, and return its result."""
    if inspect.iscoroutinefunction(function):
        return await function(*arguments, **named)

    def in_a_thread() -> Any:
        try:
            return function(*arguments, **named)
        except StopIteration as error:  # A future cannot hold this one, and would never end.
            raise RuntimeError("StopIteration") from error

    result = await asyncio.to_thread(in_a_thread)
    return await result if inspect.isawaitable(result) else result
