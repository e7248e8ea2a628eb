"""The `strands-patterns` command never runs a side effect, whoever calls the tool."""

import pytest

SHOP = '''
    from contextlib import suppress
    from strands.hooks import AfterInvocationEvent

    class Shop:
        @tool
        def notify(self, text: str = "") -> str:
            """Mail the customer."""
            return note("notify")

        @tool
        def look(self, order: str) -> str:
            """Look an order up."""
            attempt(IN_A_TOOL)
            return "Late."

    def attempt(way, agent=None):
        with suppress(RuntimeError):
            way and note("tried") and way(agent or Agent(OfflineModel(str), tools=[Shop().notify]))

    def after(event: AfterInvocationEvent):
        attempt(IN_A_HOOK, event.agent)

    def build(roles, model_for):
        agent = Agent(model_for("clerk"), tools=roles[0].tools, hooks=[after], callback_handler=None)
        attempt(IN_A_WIRING, Agent(model_for("other"), tools=[Shop().notify]))
        return agent.invoke_async

    from strands_testkit import OfflineModel
    IN_A_TOOL = IN_A_HOOK = IN_A_WIRING = None
    ROLES = [Role("clerk", "You look.", tools=[Shop().look, Shop().notify])]
    CASES = {"one": Turn("Where is A-7?", call("look", order="A-7"), "It is late.")}
    EFFECTS, WIRINGS = ["notify"], {"mine": build}
'''


@pytest.mark.parametrize("where", ["IN_A_TOOL", "IN_A_HOOK", "IN_A_WIRING"])
@pytest.mark.parametrize("way", ["Shop().notify()", "agent.tool.notify(text='Hi')"])
def test_a_method_that_is_an_effect_never_runs(compare, tmp_path, where, way):
    compare(SHOP, f"{where} = lambda agent: {way}", words=("--pattern", "mine"), code=None)
    assert set((tmp_path / "ran").read_text().split()) == {"tried"}


def test_effects_beside_patterns_are_refused_before_anything_runs(cli, task, tmp_path):
    own = """
        PATTERNS, CASES = {"mine": lambda case, model_for: finish()}, {"one": 1}
        EFFECTS, judge = ["finish"], lambda case, result: True
    """
    assert "EFFECTS cannot stop it" in cli("compare", "--scenario", task(own), code=2).err
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("command", ["compare", "rules", "new"])
def test_a_tool_that_is_in_no_list_never_runs_and_the_error_has_the_line(cli, task, command):
    forgotten = """
        ROLES = [Role("clerk", "Work.", [read_logs, finish])]
        CASES = {"a": Turn("Go.", call("read_logs", service="a"), call("finish", item="A-1"))}
    """
    file = task(forgotten, lookups="")
    words = ["new", "single", file.with_name("out")] if command == "new" else [command]
    said = " ".join(cli(*words, "--scenario", file, code=2).err.split())
    assert "LOOKUPS = ['finish', 'read_logs']" in said and not file.with_name("ran").exists()


def test_an_example_cannot_try_an_effect_again_whose_outcome_is_unknown(cli, task):
    retry = """
        from strands_patterns import NotMade
        ROLES, EFFECTS = [Role("clerk", "Work.", [finish])], ["finish"]
        PAY = call("finish", item="A-1")
        CASES = {"a": Turn("Do A-1.", PAY.raises(ERROR), PAY.returns("Done."), "Done.")}
    """
    said = cli("compare", "--scenario", task(retry.replace("ERROR", "TimeoutError")), code=2).err
    assert "raise NotMade" in " ".join(said.split())
    cli("compare", "--scenario", task(retry.replace("ERROR", "NotMade")), "--check")
