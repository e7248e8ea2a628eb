"""What both kinds of task file share: loading, facts, and calling the user's functions."""

import ast
import asyncio
import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from difflib import get_close_matches
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from pydantic_core import to_jsonable_python
from strands.models.model import Model

from strands_scenarios import BadInput, ModelFor
from strands_testkit import Request, Trace
from strands_testkit.model import Wrapper, ask
from strands_testkit.reply import Reply

from ...catalog import SCENARIOS
from ...engine.job import Job, Waiting

MAX_BYTES = 20_000_000


class UserFile:
    """`scenario` is what the user calls it, which for a bundled file is not its path."""

    def __init__(self, path: str, scenario: str | None = None) -> None:
        self.path, self.scenario = path, scenario or path
        file = Path(path)
        if file.suffix != ".py" or not file.is_file():
            raise BadInput(
                f"--scenario is {', '.join(SCENARIOS)} or the path of a .py file, not {path!r}."
            )
        if file.stat().st_size > MAX_BYTES:
            raise BadInput(
                f"{path} is larger than {MAX_BYTES // 10**6} MB. Keep large texts in other files."
            )
        self.source = file.read_bytes()
        if not scenario:
            sys.path.insert(
                0, str(file.absolute().parent)
            )  # As for a script: it may have neighbours.
        module = ModuleType(f"task_{file.stem}")
        module.__file__, sys.modules[module.__name__] = path, module
        try:
            self.tree = ast.parse(self.source, path)
            with redirect_stdout(sys.stderr):  # What it prints must not get into the JSON.
                exec(compile(self.tree, path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == path]
            line = lines[-1] if lines else getattr(error, "lineno", None)
            text = error.msg if isinstance(error, SyntaxError) else error
            raise BadInput(
                f"{path}{f', line {line}' if line else ''}: {type(error).__name__}: {text}"
            ) from error
        self.names = vars(module)
        self.facts = self.mapping("FACTS")
        if not all(isinstance(text, str) and text.strip() for text in self.facts.values()):
            self.refuse("FACTS", None, "FACTS must be a dict from a label to a text in quotes.")
        self.keep_from = {
            fact: [roles] if isinstance(roles, str) else list(roles)
            for fact, roles in self.mapping("KEEP_FROM").items()
        }
        for fact in (fact for fact in self.keep_from if fact not in self.facts):
            self.refuse(
                "KEEP_FROM",
                fact,
                f"KEEP_FROM names {fact!r}, which is not in FACTS. {hint(fact, self.facts)}",
            )

    def mapping(self, name: str, *, required: bool = False) -> Mapping[str, Any]:
        value = self.names.get(name, {})
        if required and not (isinstance(value, Mapping) and value):
            raise BadInput(f"{self.path} needs {name}, a dict with at least one entry.")
        if not isinstance(value, Mapping):
            self.refuse(name, None, f"{name} must be a dict.")
        return {str(key): entry for key, entry in value.items()}

    def refuse(
        self, name: str | None, text: object, message: str, *, after: object = None
    ) -> NoReturn:
        """Name the line on which `name` is set, or the one there that has `text` in quotes.

        With no `name`, it is the first such line from the one that has `after`.
        """
        assigned = [
            statement for statement in self.tree.body if not name or name in names_set_by(statement)
        ]

        def lines_of(value: object) -> list[int]:
            nodes = (n for s in assigned for n in ast.walk(s) if isinstance(n, ast.Constant))
            return sorted(
                node.lineno for node in nodes if value is not None and node.value == value
            )

        start = next(iter(lines_of(after)), 0)
        lines = [line for line in lines_of(text) if line >= start] or [
            start or s.lineno for s in assigned[-1:]
        ]
        raise BadInput(
            f"{self.path}{f', line {lines[0]}' if lines else ''}: {' '.join(message.split())}"
        )


def names_set_by(statement: ast.AST) -> set[str]:
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def hint(wrong: str, known: Any) -> str:
    names = list(known)
    close = get_close_matches(str(wrong), names, 1)
    return f"Did you mean {close[0]!r}?" if close else f"There are: {', '.join(names) or 'none'}."


class FileJob(Job):
    has_answer = True

    def __init__(self, file: UserFile, case: str) -> None:
        self.file, self.scenario, self.case, self.inputs = file, file.scenario, case, [case]

    def facts(self, trace: Trace) -> dict[str, list[str]]:
        return {label: [text] for label, text in self.file.facts.items()}

    def at_once(self, pattern: str) -> int | None:
        """A limit in the user's own wiring cannot be seen from outside, so the file states it."""
        return (
            super().at_once(pattern)
            if pattern in self.bundled_patterns
            else self.file.names.get("AT_ONCE")
        )

    def fingerprint(self) -> str:
        """Covers the neighbours that the file imports."""
        folder = str(Path(self.file.path).absolute().parent)
        files = {getattr(module, "__file__", None) or "" for module in list(sys.modules.values())}
        near = sorted(f for f in files if str(Path(f).parent) == folder and Path(f).is_file())
        return hashlib.sha256(
            b"".join([self.file.source, *(Path(f).read_bytes() for f in near)])
        ).hexdigest()

    def counts_as(self, role: str, agent: str, request: Request) -> bool:
        return agent == role

    def leaks(self, trace: Trace) -> dict[tuple[str, str], str]:
        leaks = {}
        # Even a request that overflowed has left the building.
        openings = [call for call in trace.calls if not call.previous]
        for fact, roles in self.file.keep_from.items():
            links = ((c.agent, link) for c in trace.calls for link in c.links(since=c.previous))
            shown = {
                agent
                for agent, link in links
                if not link.own and link.contains(self.file.facts[fact])
            }
            for call in (call for call in openings if call.agent in shown):
                for role in (
                    role for role in roles if self.counts_as(role, call.agent, call.request)
                ):
                    who = (
                        role if role == call.agent else f"{call.agent}, who does the {role}'s work,"
                    )
                    leaks[fact, call.agent] = (
                        f"The {who} was shown the {fact}, which KEEP_FROM forbids."
                    )
        return leaks


class Agents:
    """The agents of a user's wiring, as far as their model calls show them."""

    def __init__(
        self, model_for: ModelFor, on_agent: Callable[[Any], None] = lambda agent: None
    ) -> None:
        self._model_for, self.on_agent = model_for, on_agent
        self.seen: dict[int, Any] = {}

    def model_for(self, role: str) -> Model:
        return _Noting(self._model_for(role), self)


class _Noting(Wrapper):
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
    """From the SDK's result, or from the agents where the wiring has made text of that."""
    interrupts = list(getattr(result, "interrupts", None) or ())
    if not interrupts:
        states = (agent._interrupt_state for agent in agents.seen.values())
        open_ones = (i for state in states if state.activated for i in state.interrupts.values())
        interrupts = [interrupt for interrupt in open_ones if interrupt.response is None]
    if not interrupts:
        return None
    reasons = [
        to_jsonable_python(interrupt.reason or interrupt.name, fallback=str)
        for interrupt in interrupts
    ]
    return Waiting(
        [interrupt.id for interrupt in interrupts], reasons[0] if len(reasons) == 1 else reasons
    )


async def called(function: Callable[..., Any], *arguments: Any) -> Any:
    """Any of the user's functions may be sync or async. A coroutine would count as true."""
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    result = await asyncio.to_thread(function, *arguments)
    return await result if inspect.isawaitable(result) else result
