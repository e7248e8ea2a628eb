"""Intercepts every agent that runs during a message, wherever the app created it.

The SDK's public methods are wrapped once. Outside a message, the wrappers only pass the call on.
"""

from collections import Counter
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial, wraps
from typing import Any
from weakref import WeakKeyDictionary

from strands import Agent
from strands.interrupt import InterruptException
from strands.multiagent import Swarm
from strands.multiagent.graph import Graph

from ... import sdk
from .positions import Position, current, in_a_message

_OURS = "_reaches_a_conversation"

_forwarded: WeakKeyDictionary[Agent, set[Any]] = WeakKeyDictionary()


def install() -> None:
    sdk.mark_refused_arguments()
    wrappers = {"stream_async": _streaming, "invoke_async": _invoking}
    for kind in (Agent, Swarm, Graph):
        for name, wrapper in wrappers.items():
            if not hasattr(method := getattr(kind, name), _OURS):
                setattr(kind, name, _marked(wraps(method)(wrapper(method))))
    if not hasattr(getter := vars(Agent)["tool"].fget, _OURS):
        Agent.tool = property(_marked(wraps(getter)(_calling_directly(getter))))  # type: ignore[method-assign,assignment]
    submit: Any = ThreadPoolExecutor.submit
    if not hasattr(submit, _OURS):
        ThreadPoolExecutor.submit = _marked(wraps(submit)(_submitting(submit)))  # type: ignore[method-assign]


def install_for_nodes(graph: Graph) -> None:
    """Wrap the classes of a Graph's other nodes, such as `A2AAgent` and the app's own."""
    for kind in {type(node.executor) for node in graph.nodes.values()}:
        method = getattr(kind, "stream_async", None)
        if method and not (issubclass(kind, Agent | Swarm | Graph) or hasattr(method, _OURS)):
            kind.stream_async = _marked(wraps(method)(_streaming(method)))  # type: ignore[method-assign]


def _marked(function: Any) -> Any:
    setattr(function, _OURS, True)
    return function


def _streaming(original: Any) -> Any:
    def stream_async(worker: Any, *args: Any, **options: Any) -> Any:
        if not (position := in_a_message()) or _is_left_alone(worker, position):
            return original(worker, *args, **options)
        prompt = args[0] if args else options.pop("prompt", options.pop("task", None))

        def stream(said: Any) -> Any:
            return original(worker, said, *args[1:], **options)

        state = args[1] if args[1:] else options.get("invocation_state")
        return position.runner.run(worker, stream, prompt, position, state)

    return stream_async


def _is_left_alone(worker: Any, position: Position) -> bool:
    run = position.run
    if run and run.worker is worker and run.key == position.key:  # It has been wrapped twice.
        return True
    is_a_node = run and isinstance(run.worker, Graph)
    return not (is_a_node or isinstance(worker, Agent | Swarm | Graph))


def _invoking(original: Any) -> Any:
    async def invoke_async(worker: Any, *args: Any, **options: Any) -> Any:
        result = await original(worker, *args, **options)
        # The caller would mistake half-done work for an answer. The replay runs it again later.
        if result.interrupts and in_a_message():
            raise InterruptException(result.interrupts[0])
        return result

    return invoke_async


def _submitting(original: Any) -> Any:
    def submit(pool: Any, function: Any, /, *args: Any, **options: Any) -> Any:
        """Pass on the context variables, which a thread pool does not do by itself."""
        if in_a_message():
            function = partial(copy_context().run, function)
        return original(pool, function, *args, **options)

    return submit


def _calling_directly(original: Any) -> Any:
    def tool(agent: Agent) -> Any:
        if position := in_a_message():
            position.runner.cover(agent)
        return original(agent)

    return tool


class Handlers:
    """One message's hooks and middleware for one agent.

    The SDK cannot remove a hook, and an agent may outlive a message. So the agent is given
    forwarding hooks, once, and each of those looks up the handler for the current message.
    """

    def __init__(self, agent: Agent) -> None:
        self.by_slot: dict[Any, Callable[..., Any]] = {}
        self._taken: Counter[Any] = Counter()
        self._installed = _forwarded.setdefault(agent, set())
        self._new: list[Any] = []

    def add_callback(self, event: Any, callback: Callable[..., Any], *, order: float = 0) -> None:
        self._add(event, order, callback)

    def add_middleware(self, stage: Any, handler: Callable[..., Any]) -> None:
        self._add(stage, None, handler)

    def attach_to(self, agent: Agent) -> None:
        for slot in self._new:
            kind, order, _ = slot
            if order is None:
                agent.add_middleware(kind, partial(_forward_stage, slot))
            else:
                agent.hooks.add_callback(kind, partial(_forward_event, slot), order=order)
        self._installed.update(self._new)

    def _add(self, kind: Any, order: float | None, handler: Callable[..., Any]) -> None:
        self._taken[kind, order] += 1
        slot = kind, order, self._taken[kind, order]
        self.by_slot[slot] = handler
        if slot not in self._installed:
            self._new.append(slot)


def _handler(slot: Any, agent: Any) -> Any:
    position = current.get()
    handlers = position and position.runner.handlers.get(agent)
    return handlers and handlers.by_slot.get(slot)


def _forward_event(slot: Any, event: Any) -> Any:
    handler = _handler(slot, event.agent)
    return handler(event) if handler else None


def _forward_stage(slot: Any, context: Any, run: Any) -> AsyncIterator[Any]:
    handler = _handler(slot, context.agent)
    events: AsyncIterator[Any] = handler(context, run) if handler else run(context)
    return events
