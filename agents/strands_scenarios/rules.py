"""Rules for tool calls, as hooks on any Strands agent. docs/rules.md describes them.

    guard = Guard([From("pay", "claim"), Once("pay", per="claim")])  # One for each conversation.
    agent = Agent(tools=[get_claim, pay], hooks=[guard])
    with guard.turn(message):  # Raises Refused if a blocked call was never put right.
        reply = agent(message)

A rule blocks a call and names what is missing. It never supplies a value.
"""

import json
import re
import threading
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from copy import copy
from dataclasses import asdict, dataclass
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

if TYPE_CHECKING:  # So that a file can state its rules without waiting for Strands to load.
    from strands import hooks

Arguments = dict[str, Any]
T = TypeVar("T")

MAX_TRIES, MAX_REMINDERS = 6, 2
USER, TOOLS, HIDDEN, HANDOFF = "user", "tools", "[hidden]", "handoff_to_agent"
WITH_THE_IDS = "Your colleagues need the ids that your tools found. Report again, with those."
_COPIED, _UNCHECKED = "must be copied", "These arguments could not be checked."
_WORD = re.compile(r"(?:(?<!\w)-(?=\d))?\w+(?:[-./:@+]+\w+)*|[^\x00-\xbf\u2000-\u20cf]", re.ASCII)
_DECIMAL, _ID = re.compile(r"-?\d{1,20}\.\d+"), re.compile(r"[a-z]+[-_]?\d+")
_PARTS = re.compile(r"[:/]|(?<=\d\d)t(?=\d\d:)")
_FREE_TEXT = re.compile("text|message|body|note|summary|comment|content|subject|reason|description")


@lru_cache(maxsize=8)  # A result is read for its sources, and then for its ids.
def words_in(text: str) -> tuple[str, ...]:
    """Each in one spelling: `Ab-1` is `ab-1`, and `1,600.00` is `1600`."""
    plain = re.sub(r",(?<=\d,)(?=\d{3}(?!\d))", "", re.sub(r"\\[nrt]", " ", text)).casefold()
    return tuple(
        f"{Decimal(word).normalize():f}" if "." in word and _DECIMAL.fullmatch(word) else word
        for word in _WORD.findall(plain)
    )


def values_in(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [text for part in inner for text in values_in(part)]
    return [] if value is None or isinstance(value, bool) else [str(value)]


def is_text(argument: str, value: str) -> bool:
    """A few words in place of an id are no text, and each of them needs a source."""
    is_a_sentence = len(value.split()) > 8 or value.rstrip().endswith((".", "!", "?"))
    return " " in value.strip() and (is_a_sentence or bool(_FREE_TEXT.search(argument)))


@dataclass(frozen=True)
class Made:
    """A call that has succeeded."""

    arguments: Arguments
    result: str
    turn: int


class Ledger:
    """What the user has said and what the tools have done, in one conversation.

    With a `file`, each entry is written there before it counts, and a new process reads it back.
    """

    def __init__(self, file: str | Path | None = None) -> None:
        self.entries: list[dict[str, Any]] = []
        self.messages: list[str] = []
        self.blocked: list[dict[str, Any]] = []
        """The calls that stood blocked when the team last stopped to ask a person."""
        self._sources: dict[str, set[str]] = defaultdict(set)
        self.under_way: dict[str, tuple[str, Arguments]] = {}
        self.cut_off: dict[str, tuple[str, Arguments]] = {}
        """Those of them that an earlier process or turn began, and did not see the end of."""
        self._made: dict[str, list[Made]] = defaultdict(list)
        self._file = Path(file) if file else None
        saved = self._file.read_bytes() if self._file and self._file.exists() else b""
        for line in saved.splitlines():
            with suppress(json.JSONDecodeError):  # A crash cut it short, so it never counted.
                self.recall([json.loads(line)])

    def recall(self, entries: Sequence[dict[str, Any]]) -> None:
        """Take in the `entries` of an earlier process."""
        for entry in entries:
            self._apply(entry)
        self.cut_off = dict(self.under_way)

    def calls(self, tool: str) -> Sequence[Made]:
        """Those that have succeeded, the oldest first."""
        return self._made[tool]

    def sources_of(self, word: str) -> set[str]:
        """USER, and the names of the tools that gave it."""
        return self._sources.get(word, set())

    def note(self, **entry: Any) -> None:
        if self._file:
            with self._file.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps({"version": 1, **entry}, default=str))
        self.cut_off.pop(entry.get("began", ""), None)  # It had been waiting for a person.
        self._apply(entry)

    def learn(self, source: str, text: str, asked: Any = None) -> None:
        """A result that repeats a made-up argument is no source for it."""
        made_up = {w for v in values_in(asked) for w in words_in(v) if not self._sources.get(w)}
        for word in set(words_in(text)) - made_up:
            for part in [word] if word.isalnum() else {word, word.lstrip("-"), *_PARTS.split(word)}:
                if part not in made_up:
                    self._sources[part].add(source)

    def _apply(self, entry: dict[str, Any]) -> None:
        if entry.get("version", 1) != 1:
            raise ValueError(f"{self._file} is a ledger of a later version.")
        self.entries.append(entry)
        if "blocked" in entry:
            self.blocked = entry["blocked"]
        elif "said" in entry:
            self.messages.append(entry["said"])
            self.cut_off, self.blocked = dict(self.under_way), []
            self.learn(USER, entry["said"])
        elif "began" in entry:
            self.under_way[entry["began"]] = entry["tool"], entry["arguments"]
        elif (begun := self.under_way.pop(entry["ended"], None)) and "result" in entry:
            self._made[begun[0]].append(Made(begun[1], entry["result"], len(self.messages)))
            self.learn(begun[0], "" if entry["is_an_agents"] else entry["result"], begun[1])


class Rule:
    tool = ""

    def objection(self, arguments: Arguments, ledger: Ledger) -> str | None:
        return None

    def wants(self) -> Sequence[str]:
        """The tools that could put a blocked call right."""
        return ()


class From(Rule):
    """Each of these arguments, or each id and number in a text, was in a user's message or a tool's
    result. `source` narrows that to "tools", to "user", or to a list of tools."""

    def __init__(self, tool: Any, *arguments: str, source: Any = None) -> None:
        self.tool, self.arguments = _names(tool)[0], arguments
        self.source = _names(source) if source else [USER, TOOLS]

    def objection(self, arguments: Arguments, ledger: Ledger) -> str | None:
        for name in self.arguments:
            for value in values_in(arguments.get(name)):
                words = [
                    w
                    for w in words_in(value) or [value]
                    if re.search(r"\d", w) or not is_text(name, value)
                ]
                for word in (w for w in words if not self._allows(ledger.sources_of(w))):
                    what = f"{word!r} in {name}" if is_text(name, value) else name
                    known = {USER: "the user's message", TOOLS: "a tool's result"}
                    where = " or ".join(known.get(s, f"the result of {s}") for s in self.source)
                    return f"{what} {_COPIED} from {where}, and this one is not there."
        return None

    def wants(self) -> Sequence[str]:
        return [source for source in self.source if source != USER]

    def _allows(self, sources: set[str]) -> bool:
        return any(s in self.source or (s != USER and TOOLS in self.source) for s in sources)


class After(Rule):
    """Those tools have already succeeded."""

    def __init__(self, tool: Any, *tools: Any) -> None:
        self.tool, self.tools = _names(tool)[0], [name for one in tools for name in _names(one)]

    def objection(self, arguments: Arguments, ledger: Ledger) -> str | None:
        missing = [tool for tool in self.tools if not ledger.calls(tool)]
        return f"{' and '.join(missing)} must succeed first." if missing else None

    def wants(self) -> Sequence[str]:
        return self.tools


class Once(Rule):
    """No call with the same values of these arguments has succeeded or is under way."""

    def __init__(self, tool: Any, per: Any = ()) -> None:
        self.tool, self.per = _names(tool)[0], _names(per)

    def key(self, arguments: Arguments) -> str:
        return repr([list(map(words_in, values_in(arguments.get(name)))) for name in self.per])


class Check(Rule):
    """`function(arguments, ledger)` is true. If not, or if it raises, the model is told `why`."""

    def __init__(self, tool: Any, function: Callable[[Arguments, Ledger], Any], why: str) -> None:
        self.tool, self.function, self.why = _names(tool)[0], function, why

    def objection(self, arguments: Arguments, ledger: Ledger) -> str | None:
        holds = self.function(arguments, ledger)
        return None if holds and not isinstance(holds, Awaitable) else self.why


class Hide(Rule):
    """Takes this out of every tool's result. A text is hidden as it stands, and as a pattern."""

    def __init__(self, pattern: str | re.Pattern[str]) -> None:
        if isinstance(pattern, re.Pattern):
            self.patterns = [pattern]
            return
        forms = pattern, json.dumps(pattern)[1:-1], json.dumps(pattern, ensure_ascii=False)[1:-1]
        self.patterns = [re.compile(re.escape(form), re.IGNORECASE) for form in set(forms)]
        with suppress(re.error):
            self.patterns.append(re.compile(pattern))

    def from_(self, text: str) -> str:
        for pattern in self.patterns:
            text = pattern.sub(lambda match: match[0] and HIDDEN, text)
        return text


def _names(given: Any) -> list[str]:
    many = given if isinstance(given, list | tuple | set) else [given]
    return [str(getattr(one, "tool_name", one)) for one in many]


class Refused(RuntimeError):
    """A rule blocked a call, and the team never put that right. So it was not made."""


@dataclass(eq=False)
class _Blocked:
    agent: str
    role: str
    use: Any
    why: str
    about: list[str]
    """Its ids, unless those were the fault. Only a call with one of them can put it right."""
    left_at: int | None = None
    """When its agent stopped. From then on, a colleague may put it right."""


_running: ContextVar[str] = ContextVar("running", default="")


class Gate:
    """A hook that blocks each call to which `objection` objects, and stops an agent that keeps on.

    Guard is one. Write another for a rule that needs more than a call's arguments and the ledger.
    """

    tries = MAX_TRIES
    """The turns in which an agent may meet one objection. For all of them, three times that."""

    def __init__(self) -> None:
        self._latest: dict[str, str] = {}
        self._turns: dict[str, Counter[str]] = defaultdict(Counter)

    def objection(self, event: "hooks.BeforeToolCallEvent") -> str | None:
        raise NotImplementedError

    def give_up(self, event: "hooks.BeforeModelCallEvent", why: str) -> None:
        raise Refused(why)

    def register_hooks(self, registry: "hooks.HookRegistry", **_: Any) -> None:
        from strands import hooks

        # First, so that nobody is asked to approve a blocked call.
        registry.add_callback(hooks.BeforeToolCallEvent, self._check, order=-99)
        registry.add_callback(hooks.BeforeModelCallEvent, self._next_turn)

    def count(self, agent: Any, why: str) -> None:
        """Note that one of the agent's calls in this turn was blocked."""
        self._latest[_identity(agent)] = why

    def _check(self, event: "hooks.BeforeToolCallEvent") -> None:
        try:
            why = None if event.cancel_tool else self.objection(event)
        except Exception:  # In doubt, no.
            why = _UNCHECKED
        if why:
            event.cancel_tool = f"Not done: {why}"
            self.count(event.agent, why)

    def _next_turn(self, event: "hooks.BeforeModelCallEvent") -> None:
        if why := self._latest.pop(agent := _identity(event.agent), None):
            (turns := self._turns[agent])[why] += 1
            if turns[why] >= self.tries or turns.total() >= 3 * self.tries:
                self.give_up(event, f"The {event.agent.name} kept breaking a rule. {why}")


class Guard(Gate):
    """Holds all the agents of one conversation to the rules. Give it to each, as a hook.

    With `roles`, it can name the colleague who has what is missing. Its own `roles` have the hook.
    """

    def __init__(
        self, rules: Sequence[Rule], roles: Sequence[Any] = (), ledger: Ledger | None = None
    ) -> None:
        super().__init__()
        self.rules, self.ledger, self.roles = rules, ledger or Ledger(), list(map(copy, roles))
        for role in self.roles if rules else ():
            role.own_options = role.own_options | {
                "hooks": [self, *role.own_options.get("hooks", ())]
            }
        self._named = {role.name: role for role in roles}
        self._lock, self._is_waiting = threading.RLock(), False
        self._blocked: list[_Blocked] = []
        self._reminders: Counter[object] = Counter()
        self._started: dict[str, int] = {}
        self._has_worked: set[str] = set()
        self._delegations: set[str] = set()
        self._ids: dict[str, set[str]] = defaultdict(set)
        self._reports: dict[str, str] = {}
        self._once: dict[Once, tuple[int, dict[str, Arguments]]] = {}

    @contextmanager
    def turn(self, message: object) -> Iterator[None]:
        """Around the work on one message from the user, or on a person's answers to interrupts."""
        blocks = message if isinstance(message, list) else [{"text": message}]
        if any("interruptResponse" in block for block in blocks):
            self._blocked = [_Blocked(**blocked) for blocked in self.ledger.blocked]
        elif self.rules:
            self.ledger.note(said="\n".join(str(block.get("text", "")) for block in blocks))
            for state in (self._blocked, self._turns, self._reminders, self._started, self._ids):
                state.clear()
        self._is_waiting = False
        try:
            yield
        except Exception as error:  # The SDK wraps what a hook raises.
            if isinstance(error.__cause__, Refused):
                raise error.__cause__ from None
            raise
        if self._is_waiting and (self._blocked or self.ledger.blocked):
            self.ledger.note(blocked=list(map(asdict, self._blocked)))
        elif self._blocked:
            raise Refused(self._notice(self._blocked))

    def around(self, send: Callable[[Any], Awaitable[T]]) -> Callable[[Any], Awaitable[T]]:
        async def guarded(message: Any) -> T:
            with self.turn(message):
                return await send(message)

        return guarded

    def reminder(self) -> str | None:
        """For whoever is about to answer the user: what is not done. None once that is enough."""
        if self._blocked and self._may_remind("lead"):
            return f"{self._notice(self._blocked)} See to that before you reply."
        return None

    def hold(self, event: "hooks.AfterInvocationEvent") -> None:
        """A hook for a lead, which sends it back if it stops while a call stands blocked."""
        if event.result and not event.result.interrupts:
            event.resume = self.reminder()

    def register_hooks(self, registry: "hooks.HookRegistry", **_: Any) -> None:
        from strands import hooks

        super().register_hooks(registry)
        registry.add_callback(hooks.BeforeInvocationEvent, self._start)
        # The call is checked again last of all, as a hook may have changed it.
        registry.add_callback(hooks.BeforeToolCallEvent, self._begin, order=99)
        registry.add_callback(hooks.AfterToolCallEvent, self._end, order=-99)
        registry.add_callback(hooks.AfterInvocationEvent, self._stop, order=99)

    # Each call.

    def objection(self, event: "hooks.BeforeToolCallEvent") -> str | None:
        use, agent = event.tool_use, _identity(event.agent)
        with self._lock:
            why, is_done = self._objection(
                use["name"], arguments_of(event), agent + use["toolUseId"]
            )
            if why and not is_done:
                self._settle(event.agent, use)
                about = [] if _COPIED in why else sorted(ids_in(use["input"]))
                self._blocked.append(_Blocked(agent, event.agent.name, use, why, about))
            return why

    def _begin(self, event: "hooks.BeforeToolCallEvent") -> None:
        use, agent = event.tool_use, _identity(event.agent)
        with self._lock:
            self._check(event)
            if use["name"] == HANDOFF and not event.cancel_tool:
                self._hand_off(event)
            elif not event.cancel_tool:
                _running.set(name := agent + use["toolUseId"])
                self.ledger.note(began=name, tool=use["name"], arguments=arguments_of(event))

    def _end(self, event: "hooks.AfterToolCallEvent") -> None:
        use, agent, result = event.tool_use, _identity(event.agent), event.result
        name, texts = agent + use["toolUseId"], []
        for index, block in enumerate(result["content"]):
            shown = text = block.get("text") or json.dumps(block.get("json", ""), default=str)
            for rule in (rule for rule in self.rules if isinstance(rule, Hide)):
                shown = rule.from_(shown)
            result["content"][index] = block if shown == text else {"text": shown}
            texts.append(shown)
        is_an_agents = getattr(event.selected_tool, "tool_type", "") == "agent"
        is_an_agents = is_an_agents or name in self._delegations
        with self._lock:
            has_worked, was_allowed = result["status"] == "success", name in self.ledger.under_way
            made = {"result": "\n".join(texts), "is_an_agents": is_an_agents} if has_worked else {}
            if was_allowed:
                self.ledger.note(ended=name, **made)
            if has_worked or (was_allowed and event.cancel_message):  # As when a person says no.
                self._settle(event.agent, use)
            if has_worked and self._is_wanted(event.agent.name, use["name"]):
                self._ids[agent] |= ids_in(texts) - ids_in(use["input"])

    def _objection(self, tool: str, arguments: Any, name: str) -> tuple[str | None, bool]:
        """Why not, and whether that is because this very call has been made."""
        for rule in (rule for rule in self.rules if rule.tool == tool):
            try:
                if isinstance(rule, Once) and (earlier := self._earlier(rule, arguments, name)):
                    same = f" with that {' and '.join(rule.per)}" * bool(rule.per)
                    if earlier[0] in self.ledger.cut_off.values():
                        return f"{tool} was called{same} earlier, and may not have finished.", False
                    # In a later turn it may be a new wish, and the user must hear that it failed.
                    is_done = earlier[0][1] == arguments and self._is_of_this_turn(tool, arguments)
                    return f"{tool} has been called{same} already.", is_done
                why = rule.objection(arguments, self.ledger)
            except Exception:  # In doubt, no.
                why = f"{getattr(rule, 'why', '')} {_UNCHECKED}"
            if why:
                return f"{why} {self._who_can_help(rule)}".strip(), False
        return None, False

    def _is_of_this_turn(self, tool: str, arguments: Arguments) -> bool:
        now, calls = len(self.ledger.messages), reversed(self.ledger.calls(tool))
        made = [call.arguments for call in takewhile(lambda call: call.turn == now, calls)]
        return arguments in made or (tool, arguments) in self.ledger.under_way.values()

    def _earlier(self, rule: Once, arguments: Arguments, name: str) -> list[tuple[str, Arguments]]:
        count, made = self._once.get(rule, (0, {}))
        calls, key = self.ledger.calls(rule.tool), rule.key(arguments)
        made |= {rule.key(call.arguments): call.arguments for call in calls[count:]}
        self._once[rule] = len(calls), made
        others = (begun for other, begun in self.ledger.under_way.items() if other != name)
        running = [call for call in others if call[0] == rule.tool and rule.key(call[1]) == key]
        return [(rule.tool, made[key])] if key in made else running

    def _settle(self, agent: Any, use: Any) -> None:
        """A later call of a tool takes the place of one blocked call. A parallel one does not."""
        if not (alike := [b for b in self._blocked if b.use["name"] == use["name"]]):
            return
        me, beside = _identity(agent), str(agent.messages[-1:])
        for blocked in (b for b in alike if not b.about or ids_in(use["input"]) & {*b.about}):
            is_own = blocked.agent == me and repr(blocked.use["toolUseId"]) not in beside
            if is_own or (
                blocked.left_at is not None and blocked.left_at <= self._started.get(me, 0)
            ):
                self._blocked.remove(blocked)
                return

    # Each agent's start and end.

    def _start(self, event: "hooks.BeforeInvocationEvent") -> None:
        name = event.agent.name
        _check_spelling(self.rules if not self.roles else (), event.agent)
        with self._lock:
            self._started.setdefault(_identity(event.agent), time.time_ns())
            self._delegations |= {_running.get()} & self.ledger.under_way.keys()
            self._has_worked.add(name)
            needs = self._named[name].needs if name in self._named else ()
            was_blocked = any(b.role == name and b.left_at is not None for b in self._blocked)
            if was_blocked and needs and self._has_worked.isdisjoint(needs):
                event.cancel = f"The {name} cannot do this until the {needs[0]} has been asked."

    def _stop(self, event: "hooks.AfterInvocationEvent") -> None:
        agent, result = _identity(event.agent), event.result
        self._is_waiting |= bool(result and result.interrupts)
        if not result or result.interrupts or event.resume:
            return
        with self._lock:
            own = [b for b in self._blocked if b.agent == agent and b.left_at is None]
            has_ended = result.stop_reason == "end_turn" or result.structured_output
            if own and has_ended and self._may_remind(agent):
                event.resume = f"{self._notice(own)} Put that right if you can. If not, say so."
            elif own and result.structured_output:  # A hook cannot take a typed report back.
                raise Refused(self._leave(own))
            elif own:  # Whatever it has claimed, this is what its colleagues read.
                result.message["content"] = [{"text": self._leave(own)}]
            elif has_ended and not result.structured_output and not _is_in_a_swarm(event.agent):
                if (first := self._reports.pop(agent, "")) not in str(result):
                    result.message["content"].insert(0, {"text": first})  # Or it would be lost.
                event.resume = self._lacks_the_ids(agent, str(result))
                self._reports |= {agent: str(result).strip()} if event.resume else {}

    def _hand_off(self, event: "hooks.BeforeToolCallEvent") -> None:
        agent, given = _identity(event.agent), event.tool_use["input"]
        if own := [b for b in self._blocked if b.agent == agent]:
            told = {"message": self._leave(own), "context": None}
            event.tool_use = {**event.tool_use, "input": given | told}
        else:
            event.cancel_tool = self._lacks_the_ids(agent, str(given)) or False

    def _leave(self, own: Sequence[_Blocked]) -> str:
        for blocked in own:
            blocked.left_at = time.time_ns()
        return self._notice(own)

    def _lacks_the_ids(self, agent: str, report: str) -> str | None:
        """It is told once, as the ids may truly be of no use."""
        if (ids := self._ids.pop(agent, None)) and ids.isdisjoint(words_in(report)):
            return WITH_THE_IDS
        return None

    def _is_wanted(self, role: str, tool: str) -> bool:
        """Whether a colleague's call must copy a value from this tool."""
        rules = (r for r in self.rules if isinstance(r, From) and {tool, TOOLS} & set(r.wants()))
        return any(role in owner.needs for rule in rules for owner in self._owners([rule.tool]))

    def _who_can_help(self, rule: Rule) -> str:
        needs = {name for owner in self._owners([rule.tool]) for name in owner.needs}
        able = [role for role in self.roles if TOOLS in rule.wants() and role.name in needs]
        each = (
            f"The {role.name} has {', '.join(_names(role.tools))}."
            for role in able or self._owners(rule.wants())
            if role.tools
        )
        return " ".join(each)

    def _owners(self, tools: Sequence[str]) -> list[Any]:
        return [role for role in self.roles if set(tools) & set(_names(role.tools))]

    def _may_remind(self, who: str) -> bool:
        self._reminders[who] += 1
        return self._reminders[who] <= MAX_REMINDERS

    def _notice(self, blocked: Sequence[_Blocked]) -> str:
        each = (f"The {b.role}'s call of {b.use['name']} was not made: {b.why}" for b in blocked)
        return " ".join(dict.fromkeys(each))


def _fields(tool: Any) -> Any:
    return tool.tool_spec["inputSchema"].get("json", {}).get("properties", {})


def arguments_of(event: "hooks.BeforeToolCallEvent") -> Any:
    """To leave an argument out is to give its default."""
    given, tool = event.tool_use["input"], event.selected_tool
    fields = _fields(tool) if tool else {}
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
    return defaults | given if isinstance(given, dict) else given


def _check_spelling(rules: Sequence[Rule], agent: Any) -> None:
    """A misspelt rule would guard nothing. A tool that this agent lacks may be a colleague's."""
    tools = agent.tool_registry.registry
    for rule in rules:
        if rule.tool in tools:
            takes = _fields(tools[rule.tool])
            for name in {*getattr(rule, "arguments", ()), *getattr(rule, "per", ())} - takes.keys():
                raise ValueError(f"A rule names {name!r}, which {rule.tool} does not take.")
        elif close := get_close_matches(rule.tool, tools.keys() - {r.tool for r in rules}, 1, 0.65):
            warnings.warn(f"A rule is for {rule.tool}. Did you mean {close[0]}?", stacklevel=1)


def ids_in(value: Any) -> set[str]:
    words = set().union(*map(words_in, values_in(value)))
    return set(filter(_ID.fullmatch, words))


def _is_in_a_swarm(agent: Any) -> bool:
    """There it is the hand-off that a colleague reads, and not an agent's last words."""
    return HANDOFF in agent.tool_names


def _identity(agent: Any) -> str:
    """Agents of one role share a name. This is in an agent's state, so its session keeps it."""
    if not (identity := agent.state.get("guarded_as")):
        agent.state.set("guarded_as", identity := uuid4().hex)
    return str(identity)
