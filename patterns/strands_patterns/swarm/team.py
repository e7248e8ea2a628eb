"""The roles hand the work to one another. Whoever finishes it answers the user."""

import math
from collections.abc import Sequence

from strands import tool
from strands.hooks import AfterInvocationEvent, AfterToolsEvent, BeforeToolCallEvent
from strands.multiagent import Status, Swarm
from strands.storage import Storage

from strands_scenarios.messages import (
    Json,
    Message,
    Outcome,
    Send,
    as_send,
    restore,
    snapshot,
)
from strands_scenarios.rules import Guard, Ledger, Rule
from strands_scenarios.task import Role
from strands_scenarios.teamwork import (
    MAX_ASKS,
    ModelFor,
    in_order,
    limits,
    prompt_of,
    specialist,
)

MAX_HANDOFFS = 30  # Beyond one for each role.
# Tool results and final answers do not cross a hand-off. Only `message` and `context` do.
MEMBER = """\
Do your part of the user's last message. If a colleague's part is left, hand off with your report \
in `context`. Otherwise call reply_to_user."""
AGAIN = "Nobody reads that. Call handoff_to_agent if any work is left, or else reply_to_user."
HANDOFF, REPLY = "handoff_to_agent", "reply_to_user"


class Answering:
    """A Swarm at work on one message. If it were invoked again, it would have forgotten this."""

    def __init__(
        self, roles: Sequence[Role], model_for: ModelFor, instructions: str, guard: Guard
    ) -> None:
        self.guard = guard
        self.reply = self.notes = ""
        self.reminders = 0
        # A role with a type for its report passes on that report, and no free text.
        self.typed = {role.name for role in roles if role.options.get("structured_output_model")}
        members = []
        for role in roles:
            how = prompt_of("" if instructions == role.prompt.strip() else instructions, MEMBER)
            member = specialist(role, model_for, how, tools=[*role.tools, self.reply_to_user])
            members.append(member)
            member.add_hook(self.check_call)
            member.add_hook(self.stop_when_done)
            member.add_hook(self.finish)
        self.swarm = Swarm(
            members,
            max_handoffs=len(roles) + MAX_HANDOFFS,
            max_iterations=len(roles) + MAX_HANDOFFS,
            node_timeout=math.inf,  # By default 300 s. Put your deadline around `send`.
            execution_timeout=math.inf,
        )

    # Not structured output: the SDK would force that on a member that ought to hand off.
    @tool
    async def reply_to_user(self, reply: str, notes: str = "") -> str:
        """Answer the user, once all the work is done.

        Args:
            reply: What the user reads.
            notes: What you found, for a later turn.
        """
        self.reply, self.notes = reply.strip(), notes
        return "Sent." if self.reply else "The reply is empty."

    @property
    def is_done(self) -> bool:
        return bool(self.reply or self.swarm.state.handoff_node)

    def check_call(self, event: BeforeToolCallEvent) -> None:
        use, agent = event.tool_use, event.agent
        if use["name"] not in (HANDOFF, REPLY):
            return
        if self.is_done or sum("toolUse" in block for block in agent.messages[-1]["content"]) > 1:
            event.cancel_tool = "Call this once, on its own, after your other tools have answered."
        elif use["name"] == REPLY and (reminder := self.guard.reminder()):
            event.cancel_tool = reminder
        elif agent.name in self.typed and isinstance(use["input"], dict):
            kept = {k: v for k, v in use["input"].items() if k in ("agent_name", "reply")}
            bare = {"message": "My report is in the context."} if use["name"] == HANDOFF else {}
            event.tool_use = {**use, "input": kept | bare}

    def stop_when_done(self, event: AfterToolsEvent) -> None:
        """Or the member is called once more, and may hand off again."""
        event.end_turn = self.is_done and event.agent.name not in self.typed

    def finish(self, event: AfterInvocationEvent) -> None:
        if not event.result or event.result.interrupts:
            return
        if report := event.result.structured_output:
            member, key = self.swarm.nodes[event.agent.name], type(report).__name__
            self.swarm.shared_context.add_context(member, key, report.model_dump_json())
        if not self.is_done and self.reminders < MAX_ASKS:  # It wrote prose, which ends a Swarm.
            self.reminders += 1
            event.resume = AGAIN

    def found(self) -> list[str]:
        shared = self.swarm.shared_context.context
        lines = [f"{key}: {value}" for notes in shared.values() for key, value in notes.items()]
        return [f"Notes: {line}" for line in [*lines, self.notes] if line]


def build(
    roles: Sequence[Role],
    model_for: ModelFor,
    *,
    instructions: str = "",
    rules: Sequence[Rule] = (),
    ledger: Ledger | None = None,
    storage: Storage | None = None,
) -> Send:
    """Gives `send`. It takes a message, and gives the reply or a result with `interrupts`.
    To go on from those, send it a list of interrupt responses. With `storage`, a team that is
    built later goes on with the same conversation."""
    guard = Guard(rules, roles, ledger)
    roles = in_order(guard.roles)  # The first one takes each message.

    async def answer(message: Message, notes: Json) -> Outcome:
        history, paused = notes.setdefault("history", []), notes.pop("paused", None)
        team = Answering(roles, model_for, instructions, guard)
        if isinstance(message, str):
            history.append(f"User: {message}")
            message = "\n".join(history)
        else:
            restore(team.swarm, paused)
        result = await team.swarm.invoke_async(message, limits=limits(2 + len(roles) // 10))
        if result.interrupts:
            notes["paused"] = snapshot(team.swarm)
            return result
        history.extend(team.found())
        path = [member.node_id for member in result.node_history]
        if result.status != Status.COMPLETED:  # A Swarm does not raise, and gives no reason.
            errors = (run.result for run in result.results.values() if run.status == Status.FAILED)
            too_many = f"it made {len(path)} hand-offs, the last {' -> '.join(path[-4:])}"
            raise RuntimeError(f"The swarm failed: {next(errors, too_many)}")
        if not team.reply:
            raise RuntimeError(f"The {path[-1]} neither handed off nor replied.")
        history.append(f"Reply: {team.reply}")
        return team.reply

    return as_send(answer, guard, storage)
