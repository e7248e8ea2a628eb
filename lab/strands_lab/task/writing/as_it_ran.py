"""Builds a draft's AS_IT_RAN: the real run's figures, and what each agent was shown."""

from collections import Counter
from collections.abc import Callable, Sequence

from pydantic import TypeAdapter

from strands_testkit import Trace
from strands_testkit.model.request import Json, attachments_in, tokens_in
from strands_testkit.model.steps import HANDOFF
from strands_testkit.traces.calls import ModelCall

from ...catalog import ONE_AGENT
from ...profiler.breakdown import summed
from ...profiler.calls import BilledCall
from ...profiler.changes import Findings
from ...profiler.pricing import Priced
from ...profiler.profile import Profiler
from .conversations import Conversation
from .roster import Roster
from .visits import Visit


class RunFigures:
    def __init__(
        self, conversations: Sequence[Conversation], roster: Roster, note: Callable[[str], None]
    ) -> None:
        self._cast, self._note = roster, note
        by_run: dict[Trace, list[Visit]] = {}
        for visit in (v for turns in conversations for turn in turns for v in turn.visits):
            by_run.setdefault(visit.trace, []).append(visit)
        profiler, self._billed = Profiler(), dict[ModelCall, BilledCall]()
        for trace, visits in by_run.items():
            self._billed |= profiler.add(trace, [visit.recorded for visit in visits])
        self._profile = profile = profiler.profile()
        self._as_it_ran = {one.call: one for own in profile.as_it_ran.values() for one in own}
        self._changed = {one.call: one for one in profile.after_the_changes()}

    @property
    def findings(self) -> Json:
        found = TypeAdapter(Findings).dump_python(
            self._profile.findings, mode="json", exclude_defaults=True
        )
        return dict(found) if self._profile.changes else {}

    def of(self, conversation: Conversation, earlier_turns: int) -> Json:
        visits = [visit for turn in conversation for visit in turn.visits]
        replies = [(call, call.reply) for visit in visits for call in visit.calls if call.reply]
        plain = [(call.last.tokens, tokens_in(reply.content)) for call, reply in replies]
        calls = [self._billed[call] for call, _ in replies]
        counts = [(call.input, call.output) for call in calls]
        is_billed = all(call.input_tokens and call.model_id != "offline" for call, _ in replies)
        agents = self._agents(visits)
        parts, avoidable = _parts(calls), [call for call in calls if call not in self._changed]
        optional = {
            "from_turn": earlier_turns and earlier_turns + 1,
            "estimated": not is_billed or counts == plain,
            "lacks": next((why for visit in visits for why in visit.trace._unseen.values()), ""),
            "saving": self._saving(calls),
            "avoidable_calls": len(avoidable),
            "avoidable_share": round(sum(_parts(avoidable).values()) / sum(parts.values()), 4),
            "attachments_of_tools": self._note_attachments(conversation, earlier_turns, agents),
        }
        return {
            "nearest": _nearest(conversation),
            "model_calls": len(calls),
            "input_tokens": sum(sent for sent, _ in counts),
            "output_tokens": sum(written for _, written in counts),
            "peak_tokens": max(sent for sent, _ in counts),
            "at_four_characters": list(map(sum, zip(*plain, strict=True))),
            "parts": parts,
            **{key: value for key, value in optional.items() if value},
            "agents": agents,
        }

    def _saving(self, calls: Sequence[BilledCall]) -> float:
        before, after = (
            sum(priced[call].cost(self._profile.in_dollars) for call in calls if call in priced)
            for priced in (self._as_it_ran, self._changed)
        )
        return round(1 - after / before, 4) if before else 0

    def _agents(self, visits: Sequence[Visit]) -> dict[str, Json]:
        callers = Counter(name for _, name in {(v.who, u.name) for v in visits for u in v.uses})
        alone = {name for name, count in callers.items() if count == 1 and name in self._cast.specs}
        by_agent: dict[str, list[Visit]] = {}
        for visit in visits:
            by_agent.setdefault(self._cast.names[visit.who], []).append(visit)
        return {name: self._agent(own, alone) for name, own in by_agent.items()}

    def _agent(self, visits: Sequence[Visit], alone: set[str]) -> Json:
        """Return one agent's entry. `alone` has the tools that only one agent called."""
        texts: dict[str, list[str | None]] = {"has": [], "called": [], "told": []}
        for visit in visits:
            texts["has"] += [name for name in visit.setup.tools if name in self._cast.specs]
            texts["called"] += [use.name for use in visit.uses if use.name in alone]
            texts["told"] += [visit.setup.system_prompt.strip(), visit.asked]
            texts["told"] += [use.result for use in visit.uses if use.name not in alone]
        calls = [call for visit in visits for call in visit.calls]
        priced = (self._as_it_ran[self._billed[call]] for call in calls)
        tokens = ((one.size, one.call.output, one.read, one.written) for one in priced)
        optional = {
            "model": Counter(call.model_id for call in calls).most_common(1)[0][0],
            "starts_afresh": any(not visit.history for visit in visits[1:]),
        }
        return {
            **{key: value for key, value in optional.items() if value and value != "offline"},
            "tokens": list(map(sum, zip(*tokens, strict=True))),
            **{key: list(dict.fromkeys(filter(None, own))) for key, own in texts.items()},
        }

    def _note_attachments(
        self, conversation: Conversation, earlier_turns: int, agents: dict[str, Json]
    ) -> dict[str, int]:
        """Add each agent's attachment tokens to `agents`, and return those of each tool."""
        returned: dict[str, list[int]] = {}
        for number, turn in enumerate(conversation, earlier_turns + 1):
            for visit in turn.visits:
                name = self._cast.names[visit.who]
                if tokens := self._counted(visit.calls[0].last.value, f"the {name} was given"):
                    agents[name].setdefault("attachments", {})[number] = tokens
                for asked, call in zip(visit.calls, visit.calls[1:], strict=False):
                    for block in call.last.value["content"]:
                        if use := asked.uses_by_id.get(
                            block.get("toolResult", {}).get("toolUseId")
                        ):
                            tokens = self._counted(block["toolResult"], f"{use.name} returned")
                            returned.setdefault(use.name, []).append(tokens)
        return {tool: sum(each) // len(each) for tool, each in returned.items() if any(each)}

    def _counted(self, message: Json, source: str) -> int:
        """Return the tokens of a message's attachments, and note each as left out.

        A document in a tool result is not counted, because the draft keeps its text.
        """
        total = 0
        for kind, attachment in attachments_in(message.get("content", ())):
            tokens = tokens_in([{kind: attachment}])
            is_kept = kind == "document" and "toolUseId" in message
            total += 0 if is_kept else tokens
            how = (
                "Only the part of it that the run's file holds is counted"
                if kind == "document"
                else "It is counted as about 1,000 tokens"
            )
            article = "an" if kind == "image" else "a"
            self._note(f"{article} {kind} that {source}. {how}, but no model will see it")
        return total


def _parts(calls: Sequence[BilledCall]) -> dict[str, int]:
    uncached = (Priced(call, call.input, 0, 0) for call in calls)
    totals = summed(one.by_part(in_dollars=False) for one in uncached)
    return {part.value: round(cost) for part, cost in totals.items() if round(cost)}


def _nearest(conversation: Conversation) -> str:
    """Return the pattern that is most like this conversation."""
    visits = [visit for turn in conversation for visit in turn.visits]
    if any(visit.delegating for visit in visits):
        return "agents-as-tools"
    if any(HANDOFF in visit.setup.tools for visit in visits):
        return "swarm"
    return ONE_AGENT if len({visit.who for visit in visits}) == 1 else "graph"
