"""Assertions on a trace. Each is written so that it fails, and does not pass, if nothing ran."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any

from ..errors import CannotTell
from ..matching import Matcher, Mode, readings
from ..model.request import TEXT_FORMATS, ToolUse, attachments_in, to_json
from ..model.steps import ToolCall
from .calls import UNLISTED, UNNAMED, Link, ModelCall
from .watching.summary import summary_of

__tracebackhide__ = True


class Assertions:
    """The assertions and queries that a `Trace` and one of its turns both offer."""

    def __init__(self) -> None:
        self.path: list[str] = []
        self._with_teams: list[str] = []
        """The same as `path`, but including the nodes that are themselves a Swarm or a Graph."""
        self._agents_by_name: dict[str, set[object]] = {}
        """For each inferred name, the distinct agents that went by it."""
        self._gaps: dict[str, str] = {}
        """For a run loaded from a file, why it lacks "spans", "content" or "tokens"."""
        self._unseen: dict[str, str] = {}
        """For a run loaded from a file, why part of an agent's input is missing, by agent."""

    @property
    def calls(self) -> list[ModelCall]:
        raise NotImplementedError

    @property
    def agents(self) -> list[str]:
        """The agents that called a model, in order of their first call."""
        return list(dict.fromkeys(call.agent for call in self.calls))

    def seen_by(self, text: str, *, ignore_attachments: bool = False) -> list[str]:
        """Return the agents that were shown `text`. An agent's own words do not count.

        If any other agent was sent an image or a PDF, which may hold the text, this raises
        `CannotTell` unless you give `ignore_attachments`.
        """
        agents = self._seen_by(text)
        others = [agent for agent in self.agents if agent not in agents]
        self._require_all_shown_to(*others, UNLISTED)
        if not ignore_attachments:
            self._require_readable_attachments(*others)
        return agents

    def summary(self, facts: Mapping[str, str] | None = None) -> str:
        """Return a few lines with the route, the tools called, the model calls and who saw what.

        `facts` maps a label to the text to look for, as in `{"the card": "4111"}`.
        """
        facts = facts or {}
        seen_by = {
            name: self.seen_by(text, ignore_attachments=True) for name, text in facts.items()
        }
        summary = summary_of(self.calls, seen_by)
        if facts and (unread := self._unread_attachments()):
            summary += f"\nNot searched: the attachments sent to {', '.join(unread)}"
        return summary

    def _seen_by(self, text: str, *, surely: bool = False) -> list[str]:
        """Return the agents whose requests held `text`.

        `surely` leaves out doubtful cases: a short number inside a longer one, and a request that
        overflowed, which reached the provider but not the model.
        """
        _require(text.strip(), "Give some text to look for: every request contains ''.")
        self._require_whole("content")
        matcher = self._matcher(text)
        is_in = matcher.is_surely_in if surely else matcher.is_in_searchable
        shown = (
            c for c, link in self._shown() if not link.own and any(map(is_in, link.searchable))
        )
        return list(dict.fromkeys(c.agent for c in shown if not (surely and c.overflowed)))

    def _matcher(self, text: str) -> Matcher:
        return Matcher.seen(text, (part for _, link in self._shown() for part in link.searchable))

    def assert_saw(self, agent: str, text: str) -> None:
        """Assert that `text` was in `agent`'s prompts, tool descriptions or tool results."""
        calls = self._calls_of(agent)
        if agent not in (others := self._seen_by(text, surely=True)):
            self._require_all_shown_to(agent)
            lost = " (a request that overflowed does not count)" * any(c.overflowed for c in calls)
            raise AssertionError(
                f"{agent} never saw {text!r} in its {len(calls)} model call(s){lost}. "
                f"Seen by: {', '.join(others) or 'nobody'}.{self._nearest(text, agent)}"
            )

    def assert_never_saw(self, agent: str, text: str, *, ignore_attachments: bool = False) -> None:
        """Assert that `text` is in none of `agent`'s requests.

        The agent must have run, and another agent must have seen the text. Otherwise a misspelt
        name or text would make the assertion pass. The kit cannot read an image or a PDF, so if the
        agent was sent one, this raises `CannotTell` unless you give `ignore_attachments`.
        """
        self._calls_of(agent)
        matcher = self._matcher(text)
        for call, link in self._shown(agent):
            if link.has(matcher):
                raise AssertionError(
                    f"{agent} saw {text!r} in {self._name(call)}: {_closest(text, link.texts)[1]!r}"
                )
        self._require_whole("content")
        self._require_all_shown_to(agent)
        if not ignore_attachments:
            self._require_readable_attachments(agent)
        if not self._anyone_saw(text):
            raise AssertionError(
                f"No agent saw {text!r}, so this check of {agent} proves nothing. "
                "Use a text that another agent in the run does see." + self._nearest(text)
            )

    def assert_only_seen_by(
        self, text: str, agent: str, *more: str, ignore_attachments: bool = False
    ) -> None:
        """Assert that each of the named agents saw `text`, and that no other agent did."""
        for name in (agent, *more):
            self.assert_saw(name, text)
            prompts = {call.request.system_prompt for call in self._calls_of(name)}
            count = max(
                len(prompts) if name == UNNAMED else 1, len(self._agents_by_name.get(name, ()))
            )
            _require(
                count == 1,
                f"{count} agents are called {name!r}. Give each its own name with offline.name().",
            )
        others = [name for name in self.agents if name not in (agent, *more)]
        for name in others:
            self.assert_never_saw(name, text, ignore_attachments=True)
        if not ignore_attachments:
            self._require_readable_attachments(*others)
        self._require_all_shown_to(UNLISTED)

    def assert_tools_ran(
        self, agent: str, *expected: str | ToolCall, ignore_errors: bool = False
    ) -> None:
        """Assert that `agent` ran exactly these tools, in this order, without error.

        Give each as a name, or as a `call(...)` with the arguments that you want compared.
        Structured output does not count as a tool. A call that ended in an error may already have
        had its side effect, so it fails the assertion unless you pass `ignore_errors=True`.
        """
        self._require_whole("content")
        asked = [(call, use) for call in self._calls_of(agent) for use in _tools_asked(call)]
        ran = [use for _, use in asked if use.ok]
        erred = not ignore_errors and any(not u.ok and u.result is not None for _, u in asked)
        if erred or len(ran) != len(expected) or not all(map(_matches, ran, expected)):
            lines = [f"\n  {self._name(call)}: {_describe(use)}" for call, use in asked]
            raise AssertionError(
                f"{agent} was expected to run {list(expected)}. Its model asked for:"
                + ("".join(lines) or " no tool")
            )

    def assert_argument_from(self, tool: str, argument: str, source: str) -> None:
        """Assert that `tool`'s `argument` always came from an earlier result of the tool `source`.

        The calling agent must have been shown the value. So the assertion fails if the model
        guessed it, or if only another agent saw the result.
        """
        self._require_whole("content")
        results: set[str] = set()
        found = False
        for call in self.calls:
            results |= {use.result or "" for use in call.request.results(source) if use.ok}
            for use in (use for use in call.tool_uses if use.name == tool):
                found, where = True, self._name(call)
                _require(
                    argument in use.arguments,
                    f"In {where}, {tool} was called without the argument {argument!r}.",
                )
                _require(argument not in use.dropped, f"{tool} has no argument {argument!r}.")
                value = use.arguments[argument]
                text = value if isinstance(value, str) else to_json(value)
                is_in = Matcher(text, Mode.COPY).is_in
                if not (text and any(map(is_in, results))):
                    closest = _closest(text, sorted(results))[1]
                    nearest = f"Closest result: {closest!r}" if results else "There was none."
                    raise AssertionError(
                        f"In {where}, {tool}({argument}={value!r}) did not come from an earlier "
                        f"result of {source}. {nearest}"
                    )
                shown = (raw for link in call.links() if not link.own for raw in link.texts)
                _require(
                    any(map(is_in, shown)),
                    f"In {where}, {tool}({argument}={value!r}) is a guess: {source} gave that "
                    "value, but this agent was never shown it.",
                )
        _require(found, f"No agent called {tool}.")

    def assert_path(self, *nodes: str | set[str]) -> None:
        """Assert that a Swarm's or Graph's nodes started in this order. A set allows any order."""
        self._require_whole()
        _require(
            self.path,
            "No Swarm or Graph node ran. If you are not using the `offline` fixture, give the "
            "trace to the Swarm or Graph as a hook.",
        )
        groups = [{node} if isinstance(node, str) else node for node in nodes]

        def is_it(rest: Iterator[str]) -> bool:
            same = all({next(rest, None) for _ in group} == group for group in groups)
            return same and next(rest, None) is None

        _require(
            any(is_it(iter(path)) for path in (self.path, self._with_teams) if path),
            f"The path was {' -> '.join(self.path)}, not {' -> '.join(map(str, nodes))}.",
        )

    def assert_budget(
        self,
        agent: str | None = None,
        *,
        calls: int | None = None,
        tokens: int | None = None,
        context: int | None = None,
    ) -> None:
        """Assert that `agent`, or by default the whole run, stayed within these limits.

        `calls` limits the number of model calls, `tokens` the total of input and output tokens, and
        `context` the tokens in any one request.
        """
        _require((calls, tokens, context) != (None,) * 3, "Give calls=, tokens= or context=.")
        self._require_whole(*["tokens"] if tokens is not None or context is not None else [])
        made = self._calls_of(agent) if agent else self.calls
        _require(made, "No agent ran, so there is nothing to check against the budget.")
        largest = max(made, key=lambda call: call.size)
        for what, used, budget in (
            ("model calls", len(made), calls),
            ("tokens", sum(call.input_tokens + call.output_tokens for call in made), tokens),
            ("tokens of context", largest.size, context),
        ):
            if budget is not None and used > budget:
                raise AssertionError(
                    f"{agent or 'The run'} used {used:,} {what}, over the budget of {budget:,}. "
                    f"The largest request is {self._name(largest)}."
                )

    def _calls_of(self, agent: str) -> list[ModelCall]:
        calls = [call for call in self.calls if call.agent == agent]
        if not calls:
            self._require_whole()
            raise AssertionError(
                f"{agent} never ran. Agents that ran: {', '.join(self.agents) or 'none'}."
            )
        return calls

    def _shown(self, agent: str | None = None) -> Iterator[tuple[ModelCall, Link]]:
        for call in self.calls:
            if agent in (None, call.agent):
                yield from ((call, link) for link in self._new_in(call))

    def _new_in(self, call: ModelCall) -> list[Link]:
        return call.links(since=call.previous)

    def _anyone_saw(self, text: str) -> bool:
        return bool(self._seen_by(text))

    def _require_whole(self, *parts: str) -> None:
        for part in (part for part in ("spans", *parts) if part in self._gaps):
            raise CannotTell(f"This run cannot be checked, because {self._gaps[part]}.")

    def _require_all_shown_to(self, *agents: str) -> None:
        for agent in (agent for agent in agents if agent in self._unseen):
            raise CannotTell(f"This run does not show all that {agent} saw: {self._unseen[agent]}.")

    def _unread_attachments(self) -> dict[str, tuple[str, ModelCall]]:
        """Return, by agent, the kind and the call of its first attachment that is not text."""
        found: dict[str, tuple[str, ModelCall]] = {}
        for call, link in self._shown():
            for kind, attachment in attachments_in(link.value.get("content", ())):
                if attachment.get("format") not in TEXT_FORMATS:
                    found.setdefault(call.agent, (kind, call))
        return found

    def _require_readable_attachments(self, *agents: str) -> None:
        if not agents:
            return
        for agent, (kind, call) in self._unread_attachments().items():
            if agent in agents:
                raise CannotTell(
                    f"The kit cannot read the {kind} in {self._name(call)}, so it cannot tell "
                    "what the agent saw. To check only the text, give ignore_attachments=True."
                )

    def _name(self, call: ModelCall) -> str:
        return f"{call.agent}'s model call {self._calls_of(call.agent).index(call) + 1}"

    def _nearest(self, text: str, agent: str | None = None) -> str:
        found = [(*_closest(text, k.texts), call) for call, k in self._shown(agent) if not k.own]
        if not found:
            return ""
        _, excerpt, call = max(found, key=lambda match: match[0])
        return f"\nClosest match, in {self._name(call)}: {excerpt!r}"


def _require(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def _closest(text: str, candidates: Iterable[str]) -> tuple[int, str]:
    """Return the length of the longest match with any candidate, and the text around it."""
    best = 0, ""
    for raw in candidates:
        *_, plain = readings(raw)
        match = SequenceMatcher(None, plain.lower(), text.lower(), False).find_longest_match()
        start = match.a - match.b
        if match.size > best[0]:
            best = match.size, plain[max(0, start - 30) : start + len(text) + 30]
    return best


def _tools_asked(call: ModelCall) -> list[ToolUse]:
    output_tool = call.request.output_tool
    return [use for use in call.tool_uses if use.name != output_tool]


def _matches(use: ToolUse, expected: str | ToolCall) -> bool:
    if isinstance(expected, str):
        return use.name == expected
    given: Any = use.arguments
    return use.name == expected.name and all(
        key in given and key not in use.dropped and _same(given[key], value)
        for key, value in expected.arguments.items()
    )


def _same(given: object, expected: object) -> bool:
    return given == expected and isinstance(given, bool) == isinstance(expected, bool)


def _describe(use: ToolUse) -> str:
    if use.dropped:
        return f"{ToolCall(use.name, use.arguments)!r}, but it has no argument {use.dropped[0]!r}"
    ending = "" if use.ok else f", which {f'failed: {use.result}' if use.result else 'never ran'}"
    return f"{ToolCall(use.name, use.arguments)!r}{ending}"
