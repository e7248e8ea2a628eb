"""The calls of one turn that did not go through, and the later calls that replace them."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import count

from ..outcomes import Call, Json


@dataclass(frozen=True)
class Caller:
    """The agent that asked for a call."""

    agent: str
    """The agent's unique id, because several agents can have the same role."""
    role: str
    reply: str
    """Identifies the model reply, so that parallel calls can be told from later ones."""


@dataclass(frozen=True)
class Assignment:
    """One piece of work that was given to agents, such as a tool call that runs a sub-agent."""

    name: str = ""
    given_at: int = 0


@dataclass(eq=False)
class BlockedCall:
    caller: Caller
    call: Call
    """The call, with the reason as its `result`."""
    must_be_fixed: bool
    """True for a recoverable violation. The turn fails unless a later call replaces this one."""
    is_final: bool
    """True if it failed, or a rule or a person said no. Only an identical call then replaces it."""


class BlockedCalls:
    def __init__(self, saved: Iterable[Json] = ()) -> None:
        self.all = [_restored(entry) for entry in saved]
        self.replacements: list[Call] = []
        """The successful calls that replaced a different call."""
        self._order = count(1)
        self._started: dict[str, tuple[int, Assignment]] = {}
        self._stopped: dict[str, int] = {}

    def saved(self) -> list[Json]:
        return [asdict(blocked) for blocked in self.all]

    def now(self) -> int:
        return next(self._order)

    def note_start(self, agent: str, task: Assignment) -> None:
        self._started.setdefault(agent, (self.now(), task))
        self._stopped.pop(agent, None)

    def note_stop(self, agent: str) -> None:
        self._stopped[agent] = self.now()

    def to_fix(self, agent: str | None = None) -> list[BlockedCall]:
        """Return the recoverable violations of one agent, or of all."""
        return [one for one in self.all if one.must_be_fixed and agent in (None, one.caller.agent)]

    def add(self, blocked: BlockedCall) -> None:
        """Add a blocked call. It replaces an earlier failed try, so one request counts once."""
        self.remove_earlier(blocked.caller, blocked.call)
        self.all.append(blocked)

    def note_success(self, caller: Caller, call: Call, *, is_an_effect: bool) -> None:
        earlier = self.remove_earlier(caller, call)
        if earlier and earlier.call != call and (is_an_effect or earlier.must_be_fixed):
            self.replacements.append(call)

    def remove_earlier(self, caller: Caller, call: Call) -> BlockedCall | None:
        """Remove and return the one blocked call that this call replaces, if there is one.

        That is an identical call, or else the oldest call of the same tool that came before it.
        """
        same = [
            one for one in self.all if one.call.arguments == call.arguments and one.call == call
        ]
        earlier = same or [
            one
            for one in self.all
            if one.call.tool == call.tool and not one.is_final and self._follows(caller, one.caller)
        ]
        if not earlier:
            return None
        self.all.remove(earlier[0])
        return earlier[0]

    def _follows(self, later: Caller, earlier: Caller) -> bool:
        """Return whether one call came after the other, and did not run in parallel with it."""
        if later.agent == earlier.agent:
            return later.reply != earlier.reply
        started, task = self._started.get(later.agent, (0, Assignment()))
        _, earlier_task = self._started.get(earlier.agent, (0, Assignment()))
        # Tasks that were given out together are parallel, even if one had to wait for a free slot.
        if task.name and task.name != earlier_task.name:
            started = task.given_at
        return self._stopped.get(earlier.agent, started) < started


def notice(blocked: Sequence[BlockedCall]) -> str:
    """Return the text that tells other agents which calls were blocked."""
    sentences = (
        f"The {one.caller.role}'s call of {one.call.tool} was not made: {one.call.result}"
        for one in blocked
    )
    return " ".join(dict.fromkeys(sentences))


def _restored(entry: Json) -> BlockedCall:
    if "use" in entry:  # The format of an earlier release's ledger file.
        use = entry["use"]
        caller = Caller(entry["agent"], entry["role"], use["toolUseId"])
        call = Call(use["name"], use["input"], entry["why"])
        return BlockedCall(caller, call, entry["is_a_slip"], entry["is_final"])
    caller, call = Caller(**entry["caller"]), Call(**entry["call"])
    return BlockedCall(caller, call, entry["must_be_fixed"], entry["is_final"])
