"""Scripts and policies for a test's agents, and the account of what went wrong with them."""

import asyncio
import inspect
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from typing import Any

from strands import Agent
from strands.models.model import Model

from .calls import UNNAMED
from .errors import OfflineError, ScriptRanOut, TooManyCalls, UnscriptedAgent
from .faults import KINDS, possible_faults
from .injection import FaultRun, Injection, outcome_of
from .model import CONTEXT_WINDOW, KitModel, OfflineModel, Policy, ask
from .recording import Recording
from .reply import Reply
from .request import Request, texts_of
from .steps import Step, parts_of
from .trace import Trace

__tracebackhide__ = True

_SDK_DEFAULT_NAME = "Strands Agents"
_VENDED_NAME = "subagent"


class Offline:
    """What the `offline` fixture gives a test.

    Without pytest nothing is patched: build agents with `model=offline.model(name)`, and call
    `verify()` at the end.
    """

    def __init__(self, *, max_calls: int = 200, context_window: int = CONTEXT_WINDOW) -> None:
        self.max_calls = max_calls
        self.context_window = context_window
        self._scripts: dict[str, list[Step]] = {}
        self._policies: dict[str, Policy] = {}
        self._aliases: list[tuple[str, Agent | None, str | None]] = []
        self._others: Callable[[str], Model] | None = None
        self._recorded: Counter[str] = Counter()
        self._save: tuple[str | Path, str] | None = None
        self._problems: list[BaseException] = []
        self._reported: set[tuple[str, type]] = set()
        self._lock = threading.Lock()
        self._restart()

    def script(self, agent: str, *steps: Step) -> None:
        """Give the agents of this name these replies, in call order. All must be used."""
        for step in steps:
            parts_of(step)
        if agent in self._policies:
            raise ValueError(f"{agent} has a policy already. Give it a script or a policy.")
        self._scripts.setdefault(_checked(agent), []).extend(steps)

    def policy(self, agent: str, function: Policy) -> None:
        """Have the agents of this name answer each `Request` with `function(request)`."""
        if agent in self._scripts:
            raise ValueError(f"{agent} has a script already. Give it a script or a policy.")
        self._policies[_checked(agent)] = function

    def name(self, name: str, *, agent: Agent | None = None, prompt: str | None = None) -> None:
        """Address as `name` the object `agent`, or nameless agents whose prompt has `prompt`.

        Agents that have no name of their own and get none here are all called "unnamed".
        """
        if (agent is None) == (not prompt):
            raise ValueError("Give either agent= or prompt=.")
        self._aliases.append((name, agent, prompt))

    def record(self, path: str | Path, model: Model) -> None:
        """Let the real `model` answer agents that have no script, and save the run to `path`."""
        self._others = lambda _: model
        config = model.get_config()
        self._save = (
            path,
            config.get("model_id", "unknown") if isinstance(config, dict) else "unknown",
        )

    def replay(self, path: str | Path) -> None:
        """Answer agents that have no script from a recording. All its calls must be made."""
        recording = Recording(path)
        self._others, self._recorded = recording.model, recording._calls_by_agent()

    def model(self, agent: str) -> Model:
        """The model of the agent with this name. It fits any `model_for` parameter."""
        return _CheckedModel(self, agent)

    def verify(self) -> None:
        """Raise what went wrong, even if the SDK swallowed it. The fixture calls this."""
        problems, self._problems, self._reported = self._problems, [], set()
        lines = list(map(str, problems))
        for agent, steps in self._scripts.items():
            if unused := steps[self._taken[agent] :]:
                self._taken[agent] = len(steps)
                ran = ", ".join(self.trace.agents) or "none"
                lines.append(
                    f"{agent} left {len(unused)} step(s) unused: {unused}. Agents that ran: {ran}."
                )
        recorded, self._recorded = self._recorded, Counter()
        for agent, count in (recorded - self._made).items():
            if agent not in self._scripts and agent not in self._policies:
                lines.append(f"{agent} left {count} recorded call(s) unused.")
        if lines:
            raise OfflineError("\n".join(lines)) from (problems[0].__cause__ if problems else None)
        if self._save:
            Recording.save(self._save[0], self.trace, model_name=self._save[1])

    def sweep(
        self,
        run: Callable[[], Any],
        correct: Callable[[Any], bool | Awaitable[bool]],
        *,
        harmed: Callable[[], bool | Awaitable[bool]] = lambda: False,
        faults: Collection[str] = (),
    ) -> list[FaultRun]:
        """Call `run` once clean, then once for each fault at each step where it can apply.

        `run` builds the agents and their state afresh, returns a result, and raises to report a
        failure. `correct` judges the result, and `harmed` looks for a wrong side effect after
        each run. Agents need policies, because a script cannot react to a fault.
        """
        if unknown := set(faults) - set(KINDS):
            raise ValueError(f"Unknown fault {min(unknown)!r}. The faults: {', '.join(KINDS)}.")
        if self._scripts:
            raise ValueError("A script cannot react to a fault. Give every agent a policy.")
        self._restart()
        if not _call(correct, _call(run)) or _call(harmed):
            raise OfflineError("The run is wrong with no fault injected, so a sweep shows nothing.")
        self.verify()
        runs = []
        for fault in possible_faults(self.trace):
            if faults and fault.kind not in faults:
                continue
            self._restart(injection := Injection(fault))
            try:
                result, completed = _call(run), True
            except (Exception, TooManyCalls):
                result, completed = None, False
            outcome = outcome_of(
                harmed=_call(harmed),
                capped=self._made.total() > self.max_calls,
                completed=completed,
                correct=completed and _call(correct, result),
            )
            self._problems = [p for p in self._problems if not isinstance(p, TooManyCalls)]
            if not injection.happened:
                raise OfflineError(f"Step {fault.at} did not recur. Build fresh agents in run().")
            runs.append(FaultRun(fault.kind, fault.at, fault.agent, outcome, self.trace))
        self._restart()
        if not runs:
            raise OfflineError("None of these faults can apply to any step of the run.")
        return runs

    def _restart(self, injection: Injection | None = None) -> None:
        self.trace = Trace()
        self._injection: Injection | None = injection
        self._taken: Counter[str] = Counter()
        self._made: Counter[str] = Counter()

    def _name_of(self, agent: Any) -> str:
        nameless = agent.name in (_SDK_DEFAULT_NAME, _VENDED_NAME)
        for name, instance, prompt in self._aliases:
            if agent is instance or (nameless and prompt and prompt in (agent.system_prompt or "")):
                return name
        return UNNAMED if agent.name == _SDK_DEFAULT_NAME else str(agent.name)

    def _answering(self, agent: str) -> Model:
        model: Model
        if self._others and agent not in self._scripts and agent not in self._policies:
            model = self._others(agent)
        else:
            policy = self._policies.get(agent) or (lambda request: self._next_step(agent, request))
            model = OfflineModel(policy, context_window=self.context_window)
        if self._injection:
            return self._injection.wrap(agent, model, self.trace)
        return self.trace.wrap(agent, model)

    def _next_step(self, agent: str, request: Request) -> Step:
        with self._lock:
            steps, taken = self._scripts.get(agent), self._taken[agent]
            if steps is not None and taken < len(steps):
                self._taken[agent] += 1
                return steps[taken]
        last = " ".join(texts_of(request.messages[-1]["content"]))[:200]
        if steps is not None:
            raise ScriptRanOut(f"its script of {taken} step(s) has run out. It was told: {last!r}")
        known = ", ".join([*self._scripts, *self._policies]) or "none"
        raise UnscriptedAgent(
            f"it has no script or policy (these do: {known}). Its system prompt starts "
            f"{request.system_prompt[:60]!r}, and it was told: {last!r}"
        )


class _CheckedModel(KitModel):
    """Counts an agent's calls, and keeps every mistake for `verify`."""

    def __init__(self, offline: Offline, agent: str) -> None:
        super().__init__({"model_id": "offline", "context_window_limit": offline.context_window})
        self._offline, self._agent = offline, agent

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        offline = self._offline
        with offline._lock:
            offline._made[self._agent] += 1
            number, total = offline._made[self._agent], offline._made.total()
        try:
            if total > offline.max_calls:
                raise TooManyCalls(f"the run passed offline.max_calls ({offline.max_calls})")
            return await ask(offline._answering(self._agent), request, **options)
        except (OfflineError, TooManyCalls) as error:
            error.args = (f"{self._agent}'s call {number}: {error}",)
            if (self._agent, type(error)) not in offline._reported:  # A loop repeats it.
                offline._reported.add((self._agent, type(error)))
                offline._problems.append(error)
            raise


def _checked(agent: object) -> str:
    if not isinstance(agent, str):
        raise TypeError("Address an agent by its name, or give it one: offline.name('x', agent=a).")
    return agent


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    result = function(*arguments)
    return asyncio.run(result) if inspect.iscoroutine(result) else result
