"""The code changes between two messages, or while one waits."""

from itertools import permutations

import pytest
from strands import Agent, tool
from strands.agent.conversation_manager import SummarizingConversationManager
from strands.multiagent import GraphBuilder, Swarm
from strands.storage import InMemoryStorage
from strands.vended_interventions.hitl import HumanInTheLoop

from strands_team import AskFirst, Conversation, NotYours, Role, answers
from strands_testkit import OfflineModel, call, outage
from support.bank import Bank, answering, invoices_of, this_turn

PAY = call("pay", invoice="INV-7", amount=7000)
LESS = {"approved": True, "arguments": {"amount": 700}}


def over(amount, **options):
    return [AskFirst(only_if={"pay": lambda arguments: arguments["amount"] > amount}, **options)]


def trusting():
    return HumanInTheLoop(enable_trust=True)


class App:
    def __init__(self):
        self.storage, self.paid, self.requests = InMemoryStorage(), [], []
        self.policy = lambda request: "Finished." if this_turn(request).results() else PAY

    def agent(self, name="cashier", **options):
        @tool
        def pay(invoice: str, amount: int) -> str:
            """Pay."""
            self.paid.append(amount)
            return "Paid."

        model = OfflineModel(lambda request: self.requests.append(request) or self.policy(request))
        return Agent(model, name=name, tools=[pay], callback_handler=None, **options)

    def graph(self, **options):
        (graph := GraphBuilder()).add_node(self.agent("payer", **options), "payer")
        return graph.build()

    def swarm(self, **options):
        return Swarm([self.agent(**options)])

    async def send(self, message, team="agent", user="ada", **options):
        build = getattr(self, team)
        talk = Conversation(lambda _: build(**options), effects=["pay"], storage=self.storage)
        return await talk.send(message, user=user)


@pytest.fixture
def app():
    return App()


@pytest.mark.parametrize("team", ["agent", "graph"])
@pytest.mark.parametrize("hooks", [over(5000), over(10_000), []], ids=["same", "raised", "gone"])
@pytest.mark.parametrize(("answer", "paid"), [("no", []), (LESS, [700]), ("yes", [7000])])
async def test_an_answer_holds_whatever_the_code_now_asks(app, team, hooks, answer, paid):
    waiting = await app.send("Pay.", hooks=over(5000))
    reply = await app.send(answering(waiting, answer), team, hooks=hooks)
    assert app.paid == paid == [made.arguments["amount"] for made in reply.made]
    assert len(reply.not_made) == (answer == "no")


async def test_a_no_to_the_sdks_own_approval_holds_after_that_is_removed(app):
    waiting = await app.send("Pay.", interventions=[HumanInTheLoop()])
    assert (await app.send(answering(waiting, "no"))).not_made and app.paid == []


@pytest.mark.parametrize("answer", ["no", LESS])
async def test_changed_code_cannot_run_a_refused_call_in_other_words(app, answer):
    waiting = await app.send("Pay.", hooks=over(5000))
    app.policy = lambda r: "Paid." if r.results() else call("pay", invoice="inv 7", amount=7000)
    assert "A person" in await app.send(answering(waiting, answer), "graph") and app.paid == []


async def test_an_approved_call_that_changed_code_never_comes_to_is_reported(app):
    waiting = await app.send("Pay.", hooks=over(5000))
    app.policy = lambda request: "Paid."
    reply = await app.send(answering(waiting), "graph")
    assert invoices_of(reply.not_made) == ["INV-7"] and "no agent asked for it again" in reply


async def test_a_call_that_has_run_is_not_asked_about_by_new_code(app):
    app.policy = lambda request: outage() if request.results() else PAY
    with pytest.raises(Exception, match="down"):
        await app.send("Pay.")
    app.policy = lambda request: "Paid."
    assert (await app.send("Pay.", hooks=over(0)), app.paid) == ("Paid.", [7000])


async def test_the_approver_still_decides_after_a_change_of_pattern(app):
    hooks = over(5000, approver="boss".__eq__)
    yes = answering(await app.send("Pay.", hooks=hooks))
    with pytest.raises(NotYours):
        await app.send(yes, "graph", hooks=hooks)
    await app.send(yes, "graph", user="boss", hooks=hooks)
    assert app.paid == [7000]


async def test_an_approver_that_can_no_longer_be_found_does_not_let_anyone_approve(app):
    waiting = await app.send("Pay.", hooks=over(5000, approver="boss".__eq__))
    with pytest.raises(NotYours, match="Nobody can approve"):
        await app.send(answering(waiting))
    assert (await app.send(answering(waiting, "no"))).not_made


async def test_a_no_to_one_call_holds_though_the_tool_is_trusted_for_another(app):
    both = [call("pay", invoice="INV-1", amount=1), PAY]
    app.policy = lambda request: "Finished." if request.results() else both
    first, second = (await app.send("Pay.", interventions=[trusting()])).interrupts
    await app.send(answers({first.id: "t", second.id: "no"}), interventions=[trusting()])
    assert app.paid == [1]


async def test_an_answer_can_be_changed_after_a_failure_until_the_call_has_run(app):
    waiting = await app.send("Pay.", hooks=over(0))
    policy, app.policy = app.policy, lambda request: outage()
    with pytest.raises(Exception, match="down"):
        await app.send(answering(waiting, "no"), hooks=over(0))
    app.policy = policy
    assert (await app.send(answering(waiting), hooks=over(0)), app.paid) == ("Finished.", [7000])


@pytest.mark.parametrize(("old", "new"), list(permutations(["single", "graph", "as_tool"], 2)))
def test_after_a_change_of_pattern_a_reworded_effect_is_blocked_and_the_first_reported(
    old, new, tmp_path
):
    bank = Bank(tmp_path, old)
    bank.trouble, bank.at = "outage", {"single": 3, "graph": 6, "as_tool": 5}[old]
    with pytest.raises(Exception, match="down"):
        bank.send("Pay INV-1.", "m")
    bank.shape = new
    reply = bank.send("Pay INV-1.", "m")
    assert bank.paid == invoices_of(reply.made) == ["INV-1"] and "') went through." in reply


def test_a_rollback_does_not_replay_its_way_to_a_second_payment(tmp_path):
    bank = Bank(tmp_path, "agent_in_a_tool")
    for bank.shape, bank.at in ("agent_in_a_tool", 3), ("single", 3):
        bank.trouble = "outage"
        with pytest.raises(Exception, match="down"):
            bank.send("Pay INV-1.", "m")
    bank.shape = "agent_in_a_tool"
    assert invoices_of(bank.send("Pay INV-1.", "m").made) == bank.paid == ["INV-1"]


@pytest.mark.parametrize("teams", list(permutations(["agent", "graph", "swarm"])))
async def test_the_history_outlasts_a_change_of_pattern(app, teams):
    app.policy = lambda request: "Noted."
    for number, team in enumerate([*teams, teams[0]]):
        await app.send(f"Fact {number}.", team)
        told = str(app.requests[-1].messages)
        assert [told.count(f"Fact {earlier}.") for earlier in range(number)] == [1] * number


@pytest.mark.parametrize("order", [1, -1])
async def test_the_history_outlasts_a_change_of_conversation_manager(app, order):
    app.policy = lambda request: "Noted."
    for options in [{}, {"conversation_manager": SummarizingConversationManager()}][::order]:
        await app.send(f"I am Ada, with {len(options)}.", **options)
    assert str(app.requests[-1].messages).count("I am Ada") == 2


@pytest.mark.parametrize("is_in_a_tool", [False, True])
async def test_the_approver_of_a_role_that_the_pattern_adds_decides(app, is_in_a_tool):
    tools = app.agent().tool_registry.registry.values()
    role = Role("cashier", "You pay.", tools, ask_first=["pay"], approver="boss".__eq__)

    def team(model_for):
        def cashier():
            return Agent(model_for("cashier"), name="cashier", tools=role.tools, **role.options)

        @tool
        async def ask() -> str:
            """Ask the cashier."""
            return str(await cashier().invoke_async("Pay."))

        return Agent(model_for("lead"), name="lead", tools=[ask]) if is_in_a_tool else cashier()

    steps = [*[call("ask")] * is_in_a_tool, PAY, "Paid.", "Paid."]
    talk = Conversation(team, model_for=lambda _: OfflineModel(lambda r: steps.pop(0)))
    yes = answering(await talk.send("Pay.", user="ada"))
    with pytest.raises(NotYours):
        await talk.send(yes, user="ada")
    assert app.paid == []
    assert (await talk.send(yes, user="boss"), app.paid) == ("Paid.", [7000])
