"""The `AskFirst` hook, which asks a person to approve tool calls, and helpers for the answers."""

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
"""An answer that abandons the whole message that is waiting for approval. Nothing more runs."""

MALFORMED_YES = (
    'To approve, answer {"approved": true}. That may also have "arguments" or "editedArgs", as an '
    "object, and nothing else."
)

Approver = Callable[[Any], object]

_registered: WeakKeyDictionary[HookRegistry, list["AskFirst"]] = WeakKeyDictionary()


class AskFirst:
    """A Strands hook that asks a person for approval before each call of the given tools.

    It raises an interrupt whose `reason` is a dict with the `tool` and its `arguments`. (Strands'
    own HumanInTheLoop gives only a sentence.) The person can answer:

        "yes"                                     run the call
        {"approved": True, "arguments": {...}}    change those arguments, and run the call
        {"approved": True, "editedArgs": {...}}   replace all the arguments, and run the call

    Any other answer refuses the call, and the model is given that answer as the reason.

    Args:
        tools: The names of the tools that always need approval.
        only_if: Maps a tool's name to a function of a call's arguments. That tool needs approval
            only when the function returns true, or raises.
        approver: A function that takes the user who answers, and returns whether that user may.
            Only a `Conversation` checks it.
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
        """Return whether this call needs approval."""
        if tool not in self.only_if:
            return tool in self.tools
        try:
            return bool(self.only_if[tool](arguments))
        except Exception:  # For example, an amount given as a string. Let a person decide.
            return True

    def register_hooks(self, registry: HookRegistry, **_: Any) -> None:
        _registered.setdefault(registry, []).append(self)
        registry.add_callback(BeforeToolCallEvent, self.ask)

    def ask(self, event: BeforeToolCallEvent) -> None:
        use = event.tool_use
        if event.cancel_tool or not self.waits(use["name"], use["input"]):
            return
        asking = (hook for hook in hooks_of(event.agent) if hook.waits(use["name"], use["input"]))
        if next(asking, self) is not self:  # The SDK allows only one interrupt with this name.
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
    """Return the `AskFirst` hooks that are registered on an agent."""
    return _registered.get(agent.hooks, [])


def call_in(interrupt: Interrupt) -> Call | None:
    """Return the tool call that an interrupt asks about, or None if `AskFirst` did not raise it."""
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
    """Return whether the answer means to approve, but has a form that would count as a refusal."""
    return isinstance(answer, dict) and bool(answer.get("approved")) and not is_yes(answer)


def is_no(answer: Any) -> bool:
    return str(answer).strip().lower() in ("no", "n", "false")


def reason_in(answer: Any) -> str:
    """Return what a person said when refusing, if that is more than "no"."""
    said = answer.get("reason") if isinstance(answer, dict) else answer
    text = said.strip() if isinstance(said, str) and not is_yes(answer) else ""
    return "" if is_no(text) else text


def refusal(answer: Any) -> str:
    """Return the text that tells a model that a person refused its call."""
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
    """Return an error message if an edit names an argument that the tool lacks, or else "".

    Without this check, the call would run with the value that the person meant to change.
    """
    for name in changes_in(answer):
        if takes and name not in takes:
            return f"{tool} has no argument {name!r}. It takes: {', '.join(takes)}."
    return ""


def incomplete_edit(answer: Any, tool: str | None, required: Collection[str]) -> str:
    """Return an error message if "editedArgs" leaves out a required argument, or else "".

    Without this check, the call would fail and its approval would be used up.
    """
    missing = [name for name in required if name not in changes_in(answer)]
    if missing and _replaces_all(answer):
        return f"editedArgs replaces all the arguments, and {tool} needs: {', '.join(missing)}."
    return ""


def answers(responses: Mapping[str, Any]) -> list[InterruptResponseContent]:
    """Build the message that answers interrupts, from a mapping of interrupt id to answer."""
    return [{"interruptResponse": {"interruptId": i, "response": r}} for i, r in responses.items()]
