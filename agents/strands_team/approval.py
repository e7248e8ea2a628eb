"""A hook that has an agent wait for a person before it runs certain tools."""

from collections.abc import Callable, Collection, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from strands.hooks import BeforeToolCallEvent, HookRegistry
from strands.interrupt import Interrupt
from strands.types.interrupt import InterruptResponseContent

from .outcomes import Call
from .schemas import fields_of

REFUSED = "A person refused this call."
CANCEL = {"cancelled": True}
"""An answer with which a conversation's user gives up the work that waits. Nothing more runs."""

MALFORMED_YES = (
    'To approve, answer {"approved": true}. That may also have "arguments" or "editedArgs", as an '
    "object, and nothing else."
)

Approver = Callable[[Any], object]

_registered: WeakKeyDictionary[HookRegistry, list["AskFirst"]] = WeakKeyDictionary()


class AskFirst:
    """Interrupts the run before each call of these tools. The interrupt's `reason` has the `tool`
    and its `arguments`, where the SDK's HumanInTheLoop has only prose.

    Answer "yes" to let the call run, or {"approved": True, "arguments": {...}} to change some of
    its arguments first. With "editedArgs" in place of "arguments", those replace them all. Any
    other answer refuses the call, and the model reads that answer as the reason.

    `only_if` may give a tool a function of its arguments. Only calls for which that holds wait.
    In a `Conversation`, `approver` is a function of the user who answers, true if that user may.
    """

    def __init__(
        self,
        *tools: str,
        only_if: Mapping[str, Callable[[Any], object]] | None = None,
        approver: Approver | None = None,
    ) -> None:
        self.only_if, self.approver = only_if or {}, approver
        self.tools = {*tools, *self.only_if}

    def waits(self, tool: str, arguments: Any) -> bool:
        if tool not in self.only_if:
            return tool in self.tools
        try:
            return bool(self.only_if[tool](arguments))
        except Exception:  # As for an amount in quotes. In doubt, a person decides.
            return True

    def register_hooks(self, registry: HookRegistry, **_: Any) -> None:
        _registered.setdefault(registry, []).append(self)
        registry.add_callback(BeforeToolCallEvent, self.ask)

    def ask(self, event: BeforeToolCallEvent) -> None:
        use = event.tool_use
        if event.cancel_tool or not self.waits(use["name"], use["input"]):
            return
        asking = (hook for hook in hooks_of(event.agent) if hook.waits(use["name"], use["input"]))
        if next(asking, self) is not self:  # The SDK allows one interrupt of a name.
            return
        answer = event.interrupt("approval", {"tool": use["name"], "arguments": use["input"]})
        takes = fields_of(event.selected_tool) if event.selected_tool else ()
        if not is_yes(answer):
            event.cancel_tool = refusal(answer)
        elif mistake := misspelt_edit(answer, use["name"], takes):
            event.cancel_tool = f"A person's edit was not understood. {mistake}"
        elif is_an_edit(answer):
            event.tool_use = {**use, "input": edited(use["input"], answer)}


def hooks_of(agent: Any) -> list[AskFirst]:
    return _registered.get(agent.hooks, [])


def call_in(interrupt: Interrupt) -> Call | None:
    """None unless the interrupt is an approval's."""
    match interrupt.reason:
        case {"tool": str(tool), "arguments": dict(arguments)}:
            return Call(tool, arguments)
    return None


def is_yes(answer: Any) -> bool:
    if isinstance(answer, dict):  # With a misspelt key, the call would run unchanged.
        edits = [key for key in answer if key != "approved"]
        is_plain = edits in ([], ["arguments"], ["editedArgs"])
        has_changes = all(isinstance(answer[key], dict) for key in edits)
        return is_plain and has_changes and answer.get("approved") is True
    return str(answer).strip().lower() in ("yes", "y", "true")


def is_a_malformed_yes(answer: Any) -> bool:
    """It would be taken for a refusal, which is not what the person meant."""
    return isinstance(answer, dict) and bool(answer.get("approved")) and not is_yes(answer)


def is_no(answer: Any) -> bool:
    return str(answer).strip().lower() in ("no", "n", "false")


def reason_in(answer: Any) -> str:
    """Return what a person said when refusing, if that is more than "no"."""
    said = answer.get("reason") if isinstance(answer, dict) else answer
    text = said.strip() if isinstance(said, str) and not is_yes(answer) else ""
    return "" if is_no(text) else text


def refusal(answer: Any) -> str:
    reason = reason_in(answer)
    return f"{REFUSED} They said: {reason}" if reason else REFUSED


def changes_in(answer: Any) -> dict[str, Any]:
    """Return the arguments that a person gave when approving a call."""
    if not (isinstance(answer, dict) and is_yes(answer)):
        return {}
    return dict(answer.get("arguments") or answer.get("editedArgs") or {})


def is_an_edit(answer: Any) -> bool:
    return bool(changes_in(answer)) or _replaces_all(answer)


def edited(arguments: Any, answer: Any) -> Any:
    """Return the arguments as the person approved them."""
    if _replaces_all(answer):
        return changes_in(answer)
    return arguments | changes_in(answer) if is_an_edit(answer) else arguments


def _replaces_all(answer: Any) -> bool:
    return isinstance(answer, dict) and "editedArgs" in answer and is_yes(answer)


def misspelt_edit(answer: Any, tool: str | None, takes: Collection[str]) -> str:
    """Say what is wrong if an edit names an argument that the tool lacks. The call would otherwise
    run with the value that the person meant to change."""
    for name in changes_in(answer):
        if takes and name not in takes:
            return f"{tool} has no argument {name!r}. It takes: {', '.join(takes)}."
    return ""


def incomplete_edit(answer: Any, tool: str | None, required: Collection[str]) -> str:
    """Say what is wrong if new arguments lack one. The call would fail, and use up its approval."""
    missing = [name for name in required if name not in changes_in(answer)]
    if missing and _replaces_all(answer):
        return f"editedArgs replaces all the arguments, and {tool} needs: {', '.join(missing)}."
    return ""


def answers(responses: Mapping[str, Any]) -> list[InterruptResponseContent]:
    """The message that answers interrupts, from each one's id and response."""
    return [{"interruptResponse": {"interruptId": i, "response": r}} for i, r in responses.items()]
