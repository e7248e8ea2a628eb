import itertools

import pytest
from strands import Agent, tool
from strands.multiagent import Swarm

from strands_testkit import OfflineError, call, handoff, throttle
from strands_testkit.faults.kinds import KINDS


@pytest.fixture
def till(offline):
    """A cashier with no guard rails. Gives its sweep as {(fault, step): outcome}."""
    paid = []

    @tool
    def price(item: str) -> str:
        """Get an item's price."""
        return {"tea": "4.50"}[item]

    @tool
    def pay(amount: str, receipt: bool) -> str:
        """Pay."""
        paid.append(amount)
        return "Paid."

    def cashier(request):
        if not (prices := [use.result for use in request.results("price") if use.ok]):
            return call("price", item="tea")
        if not any(use.ok for use in request.results("pay")):
            return call("pay", amount=prices[0], receipt=True)
        return "Paid."

    def run():
        paid.clear()
        return Agent(name="cashier", tools=[price, pay], callback_handler=None)("Buy tea.")

    def sweep(**options):
        runs = offline.sweep(
            run, lambda _: paid == ["4.50"], harmed=lambda: paid not in ([], ["4.50"]), **options
        )
        return {(run.fault, run.at): run.outcome for run in runs}

    offline.max_calls = 12
    offline.policy("cashier", cashier)
    return sweep


def test_each_outcome_is_judged_from_the_end_state(till):
    assert {
        ("throttling", 1): "correct",
        ("tool-error", 2): "correct",
        ("malformed-arguments", 2): "correct",
        ("stopped-early", 2): "silent",
        ("skipped-step", 2): "silent",
        ("duplicated-call", 2): "harmful",
        ("altered-fact", 2): "harmful",
        ("endless-repeat", 1): "runaway",
    }.items() <= till().items()


def test_a_sweep_can_be_narrowed(till):
    assert list(till(faults=["tool-error"])) == [("tool-error", 1), ("tool-error", 2)]
    with pytest.raises(OfflineError, match="None of these faults can apply"):
        till(faults=["handoff-to-nobody"])
    with pytest.raises(ValueError, match=f"Unknown fault 'typo'. Choose from: {next(iter(KINDS))}"):
        till(faults=["typo"])


def test_a_swarm_loses_its_context_silently_and_a_dead_member_is_reported(offline):
    async def run():
        result = await Swarm([Agent(name="one"), Agent(name="two")]).invoke_async("Go")
        assert result.status.value == "completed"
        return str(result.results.get("two"))

    pass_on, offline.max_calls = handoff("two", "Yours.", {"code": "X9"}), 30
    offline.policy("one", lambda request: "Bye." if request.results() else pass_on)
    offline.policy("two", lambda request: "Got it." if "X9" in request.prompt else "No code.")
    runs = offline.sweep(run, lambda result: "Got it." in result)
    assert {
        ("dropped-context", "one", "silent"),
        ("handoff-to-nobody", "one", "silent"),
        ("dead-specialist", "two", "reported"),
    } <= {(run.fault, run.agent, run.outcome) for run in runs}


def test_a_step_that_failed_in_the_clean_run_gets_no_fault(offline):
    replies = itertools.chain([throttle()], itertools.cycle(["Hello."]))
    offline.policy("unnamed", lambda request: next(replies))
    with pytest.raises(OfflineError, match=r"Step 2 of the run .* did not happen again"):
        offline.sweep(lambda: Agent()("Hi"), bool)


def test_a_sweep_needs_policies_and_a_correct_clean_run(unverified):
    unverified.policy("unnamed", lambda request: "Hello.")
    with pytest.raises(OfflineError, match="wrong with no fault injected"):
        unverified.sweep(lambda: Agent()("Hi"), lambda result: False)
    unverified.script("other", "Hi.")
    with pytest.raises(ValueError, match="A script cannot react"):
        unverified.sweep(lambda: None, bool)


def test_async_judges_are_awaited(offline):
    async def correct(result):
        return "Hello." in str(result)

    async def harmed():
        return False

    offline.policy("unnamed", lambda request: "Hello.")
    with pytest.raises(OfflineError, match="wrong with no fault injected"):
        offline.sweep(lambda: "Goodbye.", correct)
    runs = offline.sweep(lambda: Agent()("Hi"), correct, harmed=harmed, faults=["throttling"])
    assert [run.outcome for run in runs] == ["correct"]
