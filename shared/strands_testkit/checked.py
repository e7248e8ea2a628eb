"""The model that a test's agents really talk to: it counts, checks, and keeps every mistake."""

from typing import TYPE_CHECKING, Any

from .errors import ArgumentNotTaken, OfflineError, TooManyCalls
from .model import KitModel, ask
from .providers import check_setup, described
from .reply import Reply
from .request import Request, texts_of
from .schemas import unknown_arguments

if TYPE_CHECKING:
    from .offline import Offline

__tracebackhide__ = True


class CheckedModel(KitModel):
    """Answers as `agent`, or by the request's prompt. `own` is the model that it replaces."""

    def __init__(self, offline: "Offline", agent: str | None, own: Any = None) -> None:
        super().__init__({"model_id": "offline", "context_window_limit": offline.context_window})
        self._offline, self._agent, self._replaced = offline, agent, own
        self._stubs_tools, self._splits_text = offline._watcher is not None, offline.strict

    async def reply_to(self, request: Request, **options: Any) -> Reply:
        offline, own = self._offline, self._replaced
        agent = self._agent or offline._names.of_prompt(_instructions(request))
        with offline._lock:
            offline._made[agent] += 1
            number, total = offline._made[agent], offline._made.total()
        try:
            if total > offline.max_calls:
                raise TooManyCalls(f"the run passed offline.max_calls ({offline.max_calls})")
            if own is not None:
                check_setup(own, strict=offline.strict)
                request = described(request, own)
            reply = await self._ask(agent, request, options)
            if offline.strict:
                _check_arguments(request, reply)
        except (OfflineError, TooManyCalls) as error:
            error.args = (f"{agent}'s call {number}: {error}",)
            offline._problems.add(error, (agent, type(error)))
            raise
        if offline._watcher:
            for use_id, step in reply.steps.items():
                offline._watcher.steps[agent, use_id].append(step)
        return reply

    async def _ask(self, agent: str, request: Request, options: dict[str, Any]) -> Reply:
        offline, state = self._offline, options.get("model_state")
        model = offline._answering(agent, request, self._replaced)
        if state is None or offline._others or not request.settings.get("stateful"):
            return await ask(model, request, **options)
        whole = offline._server.whole(request, state)
        reply = await ask(model, whole, **options)
        offline._server.keep(request, whole, reply.content, state)
        return reply


def _instructions(request: Request) -> str:
    last = texts_of(request.messages[-1]["content"][-1:]) if request.messages else ()
    return "\n".join([request.system_prompt, *last])


def _check_arguments(request: Request, reply: Reply) -> None:
    for step in reply.steps.values():
        name = step.name or request.output_tool
        spec = next((spec for spec in request.tool_specs if spec["name"] == name), None)
        if spec and not step.must_fail and (unknown := unknown_arguments(spec, step.arguments)):
            raise ArgumentNotTaken(
                f"{name} has no argument {unknown[0]!r}, and would run without it"
            )
