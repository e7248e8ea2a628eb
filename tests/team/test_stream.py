import asyncio

import pytest

from strands_lab.catalog import PATTERNS
from strands_lab.engine.job import wiring
from strands_team import From, Role, Waiting
from strands_team.conversation.progress import MOST_UNREAD, Progress
from strands_team.outcomes import Event
from strands_testkit import OfflineModel, call
from support.cash_desk import CashDesk, policy

every_pattern = pytest.mark.parametrize("pattern", list(PATTERNS))
LONG = " " + "A long reply. " * 40


def text_of(events):
    return "".join(event.text for event in events)


@every_pattern
async def test_the_pieces_add_up_and_no_event_has_a_remark_or_an_argument(pattern, tmp_path):
    def chatty(request):
        step = policy(request)
        return step if isinstance(step, str) else ["REMARK", step]

    desk = CashDesk(pattern, tmp_path)
    desk.policy = chatty
    *events, done = [event async for event in desk.stream("ada", "Pay A-1.")]
    assert (done.kind, done.outcome) == ("done", text_of(events)) == ("done", "Done: Paid A-1.")
    cashier = "assistant" if pattern == "single" else "cashier"
    own = [(e.kind, e.tool) for e in events if e.agent == cashier and e.kind != "text"]
    assert own == [("start", ""), ("tool", "pay"), ("end", "")]
    assert "A-1" not in str([event for event in events if event.kind != "text"])


async def test_text_that_a_rule_takes_back_is_never_shown(tmp_path):
    desk, said = CashDesk("single", tmp_path, rules=[From("pay", "order")]), ["No.", "ORDER-12345"]
    desk.policy, desk.roles[0].tools = lambda request: said.pop(), []
    assert text_of([event async for event in desk.stream("ada", "Order one.")]) == "No."


async def test_a_wait_has_no_text(tmp_path):
    events = [e async for e in CashDesk("graph", tmp_path, ask_first="pay").stream("a", "Pay A-1.")]
    assert isinstance(events[-1].outcome, Waiting) and not text_of(events)


@pytest.mark.parametrize(
    ("pattern", "options"),
    [("single", {}), ("graph", {}), ("agents-as-tools", {"delegates": True})],
)
async def test_an_agent_with_no_tools_is_shown_as_it_writes(pattern, options):
    is_shown = asyncio.Event()

    class Waits(OfflineModel):
        """It ends only when its first piece has been read."""

        async def stream(self, *given, **more):
            async for event in super().stream(*given, **more):
                if "messageStop" in event:
                    await asyncio.wait_for(is_shown.wait(), 5)
                yield event

    def model_for(role):
        if role in ("writer", "assistant"):
            return Waits(lambda request: [LONG, "The end. "])
        return OfflineModel(lambda r: call("ask_writer", input="Go.") if r.tools else "A REPORT")

    roles = [Role("reader", "You read."), Role("writer", "You write.", needs=["reader"])]
    events = []
    async for event in (
        wiring(pattern, "team").build(roles, model_for, **options).__self__.stream("Hi")
    ):
        events.append(event)
        if event.text:
            is_shown.set()
    assert text_of(events) == events[-1].outcome == f"{LONG[1:]}\nThe end."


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
    for event in [*[Event("tool")] * 2 * MOST_UNREAD, Event("text", text="Hi")]:
        progress.tell(event)
    events = [event async for event in progress.until(asyncio.create_task(asyncio.sleep(0)))]
    assert (len(events), text_of(events)) == (MOST_UNREAD + 1, "Hi")
