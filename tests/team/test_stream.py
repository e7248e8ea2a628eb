import asyncio
import random
from itertools import pairwise

import pytest
from strands import Agent
from strands.multiagent import Swarm

from strands_lab.catalog import PATTERNS
from strands_lab.engine.job import wiring
from strands_team import Conversation, From, Then, Waiting
from strands_team.conversation.progress import MAX_UNREAD, Progress
from strands_team.outcomes import Event
from strands_testkit import OfflineModel, call, handoff, outage
from support.cash_desk import CashDesk, policy, yes

every_pattern = pytest.mark.parametrize("pattern", list(PATTERNS))
LONG = " " + "A long reply. " * 40


def text_of(events):
    return "".join(event.text for event in events)


def reply_in(events):
    """The text since the last `start` or `tool` event."""
    marks = [number for number, event in enumerate(events) if event.kind in ("start", "tool")]
    return text_of(events[max(marks, default=0) :])


class InPieces(OfflineModel):
    def __init__(self, policy, cut):
        super().__init__(policy)
        self.cut = cut

    async def stream(self, *given, **more):
        async for event in super().stream(*given, **more):
            text = event.get("contentBlockDelta", {}).get("delta", {}).get("text")
            for piece in self.cut(text) if text else ():
                yield {"contentBlockDelta": {"delta": {"text": piece}}}
            if not text:
                yield event


@every_pattern
async def test_the_last_pieces_are_the_reply_and_no_event_has_a_report_or_an_argument(
    pattern, tmp_path
):
    def chatty(request):
        step = policy(request)
        is_a_specialist = "pay" in request.tools and pattern not in ("single", "graph", "swarm")
        return step if isinstance(step, str) else ["SECRET" if is_a_specialist else "Wait.", step]

    desk = CashDesk(pattern, tmp_path)
    desk.policy = chatty
    *events, done = [event async for event in desk.stream("ada", "Pay A-1.")]
    assert (done.kind, done.outcome) == ("done", reply_in(events)) == ("done", "Done: Paid A-1.")
    assert text_of(events) == "Wait." + done.outcome
    cashier = "assistant" if pattern == "single" else "cashier"
    own = [(e.kind, e.tool) for e in events if e.agent == cashier and e.kind != "text"]
    assert own == [("start", ""), ("tool", "pay"), ("end", "")]
    assert "A-1" not in str([event for event in events if event.kind != "text"])


async def test_a_made_up_id_is_never_shown_however_the_text_is_cut(tmp_path):
    chance = random.Random(1)

    def cut(text):
        ends = sorted(chance.sample(range(1, len(text)), chance.randrange(len(text) - 1)))
        return [text[start:end] for start, end in pairwise([0, *ends, len(text)])]

    for number in range(30):
        desk = CashDesk(
            "single", tmp_path / str(number), rules=[From("pay", "order", like=r"A-\d+")]
        )
        said = "\n A-1 is paid,  and so is A-19. ", "See A-123"
        desk.model_for = lambda role, said=said: InPieces(lambda request: list(said), cut)
        *events, done = [event async for event in desk.stream("ada", "Is A-1 paid?")]
        shown = "A-1 is paid,  and so is [unconfirmed id]. \nSee [unconfirmed id]"
        assert reply_in(events) == done.outcome == shown and text_of(events) == shown * 2


async def test_text_is_held_back_while_a_rule_is_unmet(tmp_path):
    desk = CashDesk("single", tmp_path, rules=[Then("user", "pay")])
    steps = ["It is paid.", call("pay", order="A-1"), "Now it is."]
    desk.policy = lambda request: steps.pop(0)
    assert text_of([event async for event in desk.stream("ada", "Pay A-1.")]) == "Now it is."


async def test_text_is_held_back_after_a_sub_agent_has_failed(tmp_path):
    desk, events = CashDesk("agents-as-tools", tmp_path), []
    desk.policy = lambda r: outage() if "pay" in r.tools else "Paid." if r.results() else policy(r)
    with pytest.raises(RuntimeError, match="ask_cashier failed"):
        async for event in desk.stream("ada", "Pay A-1."):
            events.append(event)
    assert not text_of(events)


async def test_notices_follow_the_models_text_and_a_replayed_tool_is_no_event(tmp_path):
    desk = CashDesk("single", tmp_path, ask_first={"pay": lambda given: given["order"] == "A-2"})
    both = [call("pay", order="A-1"), call("pay", order="A-2")]
    desk.policy = lambda request: "Paid." if request.results() else both
    no = yes(await desk.send("Pay both."), "no")
    *events, done = [event async for event in desk.stream("ada", no)]
    assert [event.kind for event in events] == ["start", "text", "end", "text"]
    assert reply_in(events) == done.outcome and done.outcome.startswith("Paid.\n")


async def test_a_message_that_needs_approval_streams_no_text(tmp_path):
    events = [e async for e in CashDesk("graph", tmp_path, ask_first="pay").stream("a", "Pay A-1.")]
    assert isinstance(events[-1].outcome, Waiting) and not text_of(events)


class Waits(OfflineModel):
    """A reply in words ends only when its first piece has been read."""

    def __init__(self, policy, is_shown):
        super().__init__(policy)
        self.is_shown = is_shown

    async def stream(self, *given, **more):
        is_the_reply = False
        async for event in super().stream(*given, **more):
            is_the_reply |= "A long reply" in str(event)
            if "messageStop" in event and is_the_reply:
                await asyncio.wait_for(self.is_shown.wait(), 5)
            yield event


async def all_events(conversation, is_shown):
    events = []
    async for event in conversation.stream("Pay A-1."):
        events.append(event)
        if event.text:
            is_shown.set()
    return events


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        *((pattern, {}) for pattern in PATTERNS),
        ("agents-as-tools", {"delegates": True}),
        ("a2a", {"delegates": True}),
    ],
)
async def test_an_agent_with_tools_and_rules_is_shown_as_it_writes(pattern, options, tmp_path):
    is_shown, desk = asyncio.Event(), CashDesk(pattern, tmp_path)

    def model_for(role):
        def respond(request):
            if options and pattern == "agents-as-tools" and role != "cashier":
                return call("ask_cashier", input="Pay A-1.")
            is_a_report = role == "cashier" and pattern not in ("graph", "swarm") and not options
            step = policy(request)
            return [LONG, "The end. "] if isinstance(step, str) and not is_a_report else step

        return Waits(respond, is_shown)

    rules = [From("pay", "order", like=r"A-\d+")]
    send = wiring(pattern, "team").build(desk.roles, model_for, rules=rules, **options)
    events = await all_events(send.__self__, is_shown)
    assert reply_in(events) == events[-1].outcome and events[-1].outcome.startswith(LONG[1:])
    assert desk.paid == ["A-1"] and text_of(events) == events[-1].outcome


async def test_a_member_of_a_plain_swarm_is_shown_as_it_writes():
    is_shown = asyncio.Event()

    def team(_):
        first = OfflineModel(lambda r: "Over." if r.results() else handoff("writer", "A REPORT"))
        models = {"reader": first, "writer": Waits(lambda r: LONG, is_shown)}
        return Swarm([Agent(m, name=name, callback_handler=None) for name, m in models.items()])

    events = []
    async for event in Conversation(team).stream("Hi"):
        events.append(event)
        if "long" in event.text:
            is_shown.set()
    assert reply_in(events) == LONG.strip() and "REPORT" not in text_of(events)


@every_pattern
@pytest.mark.parametrize("closes", [True, False])
async def test_a_reader_that_stops_leaves_no_lock(pattern, closes, tmp_path):
    desk = CashDesk(pattern, tmp_path)
    events = desk.stream("ada", "Pay A-1.", message_id="m")
    await anext(events)
    if closes:
        await events.aclose()
    assert len((await desk.send("Pay A-1.", message_id="m")).made) == 1 and desk.paid == ["A-1"]
    await events.aclose()


async def test_a_slow_reader_misses_progress_and_no_text():
    progress = Progress()
    for event in [*[Event("tool")] * 2 * MAX_UNREAD, Event("text", text="Hi")]:
        progress.tell(event)
    events = [event async for event in progress.until(asyncio.create_task(asyncio.sleep(0)))]
    assert (len(events), text_of(events)) == (MAX_UNREAD + 1, "Hi")
