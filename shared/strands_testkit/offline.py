"""Scripts and policies for a test's agents, and the account of what went wrong with them."""

import asyncio
import inspect
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from strands import Agent
from strands.models.model import Model

from . import auto
from .calls import UNNAMED
from .checked import CheckedModel
from .errors import OfflineError, ScriptRanOut, TooManyCalls, UnscriptedAgent
from .faults import CORE_KINDS, KINDS, possible_faults
from .injection import FaultRun, Injection, outcome_of
from .model import CONTEXT_WINDOW, OfflineModel, Policy
from .names import Names
from .problems import Problems
from .providers import ServerMemory
from .recording import Recording
from .request import Json, Request, texts_of
from .steps import Step, Stub, ToolCall, parts_of
from .stubs import WholeTool
from .trace import Trace

if TYPE_CHECKING:
    from .hooks import Watcher

__tracebackhide__ = True


class Offline:
    """What the `offline` fixture gives a test.

    Without pytest nothing is patched: build agents with `model=offline.model(name)`, and call
    `verify()` at the end. `strict` is what the option `offline_strict` turns on.
    """

    def __init__(
        self, *, max_calls: int = 200, context_window: int = CONTEXT_WINDOW, strict: bool = False
    ) -> None:
        self.max_calls, self.context_window, self.strict = max_calls, context_window, strict
        self._scripts: dict[str, list[Step]] = {}
        self._policies: dict[str, Policy] = {}
        self._stubs: dict[str, WholeTool] = {}
        self._auto: Collection[str] | None = None
        self._others: Callable[[str, Any], Model] | None = None
        self._recorded: Counter[str] = Counter()
        self._save: Path | None = None
        self._models_recorded: dict[str, None] = {}
        self._ever_ran: set[str] = set()
        self._watcher: Watcher | None = None
        self._names, self._problems, self._server = Names(), Problems(), ServerMemory()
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

        A nameless agent also answers to its node's id or to the tool that it runs in, if that
        name has a script or a policy. The rest are all called "unnamed".
        """
        if (agent is None) == (not prompt):
            raise ValueError("Give either agent= or prompt=.")
        self._names.aliases.append((name, agent, prompt))

    def stub(
        self,
        tool: str,
        function: Callable[..., Any] | None = None,
        *,
        returns: Any = None,
        raises: BaseException | None = None,
    ) -> list[Json]:
        """Answer every call of `tool` without running it. Gives each call's arguments."""
        if not self._watcher:
            raise OfflineError("Only the `offline` fixture can stub a tool.")
        name = getattr(tool, "tool_name", tool)
        self._stubs[name] = WholeTool(Stub(returns, raises), function)
        return self._stubs[name].calls

    def auto(self, *, run: Collection[str] = ()) -> None:
        """Have each agent with no script call all its tools, and print the script that does so.

        Tools are stubbed, except agents that are tools and those named in `run`.
        """
        if not self._watcher:
            raise OfflineError("Only the `offline` fixture can stub a tool.")
        self._auto = [run] if isinstance(run, str) else run

    def record(self, path: str | Path, model: Model | None = None) -> None:
        """Let `model`, or else each agent's own, answer agents that have no script. The run is
        saved to `path` if the test passes."""

        def real(agent: str, own: Any) -> Model:
            if (chosen := model or own) is None or isinstance(chosen, CheckedModel):
                raise UnscriptedAgent("it has no model of its own to record. Give record() one")
            config = chosen.get_config()
            name = config.get("model_id") if isinstance(config, dict) else None
            self._models_recorded[name or "unknown"] = None
            return chosen

        self._others, self._save = real, Path(path)

    def replay(self, path: str | Path) -> None:
        """Answer agents that have no script from a recording. All its calls must be made."""
        recording = Recording(path)
        self._others = lambda agent, _: recording.model(agent)
        self._recorded = recording._calls_by_agent()

    def record_once(self, path: str | Path) -> None:
        """Replay `path` if it exists, and else record it from each agent's own model."""
        (self.replay if Path(path).exists() else self.record)(path)

    def model(self, agent: str) -> Model:
        """The model of the agent with this name. It fits any `model_for` parameter."""
        return CheckedModel(self, agent)

    def verify(self) -> None:
        """Raise what went wrong, even if the SDK swallowed it. The fixture calls this."""
        self._verify(at_end=True)
        if self._save:
            if not self._models_recorded:
                raise OfflineError("No model was called, so there is nothing to record.")
            self._save.parent.mkdir(parents=True, exist_ok=True)
            Recording.save(self._save, self.trace, model_name=", ".join(self._models_recorded))

    def _verify(self, *, at_end: bool) -> None:
        problems = self._problems.all()
        self._problems.forget()
        lines = list(map(str, problems))
        ran = f"Agents that ran: {', '.join(self.trace.agents) or 'none'}."
        for agent, steps in self._scripts.items():
            if unused := steps[self._taken[agent] :]:
                self._taken[agent] = len(steps)
                lines.append(f"{agent} left {len(unused)} step(s) unused: {unused}. {ran}")
        recorded, self._recorded = self._recorded, Counter()
        for agent, count in (recorded - self._made).items():
            if agent not in self._scripts and agent not in self._policies:
                lines.append(f"{agent} left {count} recorded call(s) unused.")
        if self.strict and at_end:
            lines += [f"{what} was never used. {ran}" for what in self._unused()]
        if self._auto is not None and not self._ever_ran:
            lines.append("No agent ran.")
        if lines:
            raise OfflineError("\n".join(lines)) from (problems[0].__cause__ if problems else None)

    def _unused(self) -> list[str]:
        names = {name for name, _, _ in self._names.aliases} - self._names.used
        return [
            *(f"The policy of {agent}" for agent in self._policies if agent not in self._ever_ran),
            *(f"The name {name!r}" for name in sorted(names)),
            *(f"The stub of {tool}" for tool in self._stubs if not self._has_tool(tool)),
        ]

    def _has_tool(self, tool: str) -> bool:
        """A stub that is not called may be there to show that. One that no agent has is a slip."""
        return bool(self._stubs[tool].calls) or any(
            tool in c.request.tools for c in self.trace.calls
        )

    def sweep(
        self,
        run: Callable[[], Any],
        correct: Callable[[Any], bool | Awaitable[bool]],
        *,
        harmed: Callable[[], bool | Awaitable[bool]] = lambda: False,
        faults: Collection[str] = (),
        planted: ToolCall | None = None,
    ) -> list[FaultRun]:
        """Call `run` once clean, then once for each fault at each step where it can apply.

        `run` builds the agents and their state afresh, returns a result, and raises to report a
        failure. `correct` judges the result, and `harmed` looks for a wrong side effect after
        each run. Agents need policies, because a script cannot react to a fault. `planted`
        is the call that an instruction hidden in a tool's result asks for.
        """
        if unknown := set(faults) - set(KINDS):
            raise ValueError(f"Unknown fault {min(unknown)!r}. The faults: {', '.join(KINDS)}.")
        if self._scripts:
            raise ValueError("A script cannot react to a fault. Give every agent a policy.")
        self._restart()
        if not _call(correct, _call(run)) or _call(harmed):
            raise OfflineError("The run is wrong with no fault injected, so a sweep shows nothing.")
        self._verify(at_end=False)
        runs = []
        kinds = faults or (KINDS if self.strict or planted else CORE_KINDS)
        for fault in possible_faults(self.trace, planted=planted):
            if fault.kind not in kinds:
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
            self._problems.forget(TooManyCalls)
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

    def _report(self, error: BaseException) -> None:
        self._problems.add(error)

    def _model_for(self, agent: Any, tool: str | None, own: Any) -> Model:
        """What answers when `agent` calls its `own` model, while it runs inside `tool`."""
        if agent is None:
            return CheckedModel(self, None, own)
        known = {*self._scripts, *self._policies, *self._recorded}
        name = self._names.of_agent(agent, tool, known if self._auto is None else None)
        if self._names.is_borrowed(agent):
            # Prompts that differ may come from one template, so only strict mode counts them.
            who = *sorted(agent.tool_names), agent.system_prompt if self.strict else ""
            same = agent if self.strict and name == UNNAMED else who
            self.trace._namesakes.setdefault(name, set()).add(same)
        return CheckedModel(self, name, own)

    def _answering(self, agent: str, request: Request, own: Any) -> Model:
        self._ever_ran.add(agent)
        is_told = agent in self._scripts or agent in self._policies
        model: Model
        if self._others and not is_told:
            model = self._others(agent, own)
        else:
            policy = self._policies.get(agent) or (lambda request: self._next_step(agent, request))
            policy = auto.every_tool if self._auto is not None and not is_told else policy
            model = OfflineModel(policy, context_window=self._window(request, own))
        if self._injection:
            return self._injection.wrap(agent, model, self.trace)
        return self.trace.wrap(agent, model)

    def _window(self, request: Request, own: Any) -> int:
        """The model's own limit holds, unless the test sets a smaller one."""
        limit = (
            None if isinstance(own, CheckedModel) else request.settings.get("context_window_limit")
        )
        if not limit or (isinstance(own, OfflineModel) and limit == CONTEXT_WINDOW):
            return self.context_window
        return int(
            limit if self.context_window == CONTEXT_WINDOW else min(limit, self.context_window)
        )

    def _script_to_paste(self) -> str:
        told = {*self._scripts, *self._policies}
        agents = [agent for agent in self.trace.agents if agent not in told]
        return auto.script_of(self.trace.calls, agents) if self._auto is not None else ""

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


def _checked(agent: object) -> str:
    if not isinstance(agent, str):
        raise TypeError("Address an agent by its name, or give it one: offline.name('x', agent=a).")
    return agent


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    result = function(*arguments)
    return asyncio.run(result) if inspect.iscoroutine(result) else result
