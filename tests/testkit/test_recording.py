import asyncio
import json
import re

import pytest
from strands import Agent
from strands.models.model import Model
from strands.tools.tools import PythonAgentTool

from strands_testkit import Offline, OfflineError, OfflineModel, Recording, call, outage, throttle
from strands_testkit.fixture.takeover import takeover
from support.order_desk import lookup


class Provider(Model):
    """Not one of the kit's models, so the fixture treats it as a real one."""

    update_config = structured_output = None

    def get_config(self):
        return {"model_id": "echo-1"}

    def stream(self, *args, **kwargs):
        def policy(request):
            return f"Re: {request.prompt}" if request.results() else call("lookup", order="A7")

        return OfflineModel(policy).stream(*args, **kwargs)


def clerk(**options):
    return Agent(name="clerk", tools=[lookup], callback_handler=None, **options)


def record(path, *prompts):
    kit = Offline()
    kit.record(path, Provider())
    with takeover(kit):
        for prompt in prompts:
            clerk()(prompt)
    kit.verify()
    return path


def test_the_fixture_lets_the_recorded_provider_answer(unverified, tmp_path):
    unverified.record(tmp_path / "run.json", Provider())
    assert str(clerk()("One")) == "Re: One\n"
    unverified.verify()
    assert Recording(tmp_path / "run.json").model_name == "echo-1"


async def test_replies_are_matched_by_request_in_any_order(offline, tmp_path):
    offline.replay(record(tmp_path / "run.json", "One", "Two"))
    results = await asyncio.gather(*(clerk().invoke_async(p) for p in ("Two", "One", "Two")))
    assert list(map(str, results)) == ["Re: Two\n", "Re: One\n", "Re: Two\n"]


@pytest.mark.parametrize(
    ("agent", "message"),
    [(clerk, r'(?s)-\s+"text": "One".*\+\s+"text": "Uno"'), (Agent, "no call by this agent")],
)
def test_a_changed_request_fails_with_a_diff(unverified, tmp_path, agent, message):
    unverified.replay(record(tmp_path / "run.json", "One"))
    with pytest.raises(OfflineError):
        agent()("Uno")
    with pytest.raises(OfflineError, match=message):
        unverified.verify()


def test_a_recorded_call_that_is_not_made_fails(unverified, tmp_path):
    unverified.replay(record(tmp_path / "run.json", "One", "Two"))
    clerk()("One")
    with pytest.raises(OfflineError, match="clerk left 2 recorded"):
        unverified.verify()


def test_a_secret_is_left_out_and_the_run_still_replays(offline, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-not-a-real-key-123")
    path = record(tmp_path / "run.json", "Use sk-not-a-real-key-123")
    assert "sk-not" not in path.read_text()
    offline.replay(path)
    assert str(clerk()("Use sk-not-a-real-key-123")) == "Re: Use [secret]\n"


def test_failures_are_replayed(offline, tmp_path):
    offline.script("clerk", throttle(), outage())
    with pytest.raises(ConnectionError):
        clerk()("One")
    Recording.save(tmp_path / "run.json", offline.trace, model_name="flaky")
    offline._scripts.clear()
    offline.replay(tmp_path / "run.json")
    with pytest.raises(ConnectionError, match="as recorded"):
        clerk()("One")
    assert len(offline.trace.calls) == 4


@pytest.mark.parametrize("is_stubbed", [False, True])
@pytest.mark.parametrize("arguments", [{"order": "A7", "extra": 1}, {"order": ["A7"]}, {"id": 7}])
def test_a_recorded_models_wrong_argument_does_not_fail_the_test(tmp_path, arguments, is_stubbed):
    def careless(request):
        return request.results()[0].result if request.results() else call("lookup", **arguments)

    with takeover(recording := Offline()):
        recording.record(path := tmp_path / "run.json", OfflineModel(careless))
        said = str(clerk()("One"))
    recording.verify()
    # As if it had been recorded under another version of pydantic.
    path.write_text(re.sub(r"(pydantic.dev/)[\d.]+", r"\g<1>2.0", path.read_text()))
    with takeover(replay := Offline()):
        replay.replay(path)
        if is_stubbed:
            replay.stub("lookup", lambda order: lookup(order))
        assert str(clerk()("One"))[:40] == said[:40]
    replay.verify()


def test_a_replay_ignores_a_servers_error_wording_and_extra_fields(tmp_path):
    def served(use, **_):
        is_wrong = not isinstance(use["input"]["order"], str)
        content = [{"text": "The server's own refusal." if is_wrong else "Shipped."}]
        result = {"toolUseId": use["toolUseId"], "content": content, "metadata": {"version": 3}}
        return result | {"status": "error" if is_wrong else "success"}

    def run():
        steps = [call("lookup", order=7), call("lookup", order="A7"), "Done."]
        model = OfflineModel(lambda request: steps[len(request.results())])
        tools = [PythonAgentTool("lookup", lookup.tool_spec, served)]
        return Agent(model, name="clerk", tools=tools, callback_handler=None)("One")

    for is_a_replay in (False, True):
        with takeover(kit := Offline()):
            kit.record_once(tmp_path / "run.json")
            if is_a_replay:
                kit.stub("lookup", returns="Shipped.")
            assert str(run()) == "Done.\n"
        kit.verify()


def test_a_secret_that_an_error_cuts_short_is_left_out_too(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "first-half-of-it-and-second-half")
    wrong = call("lookup", one=secret, padding="x" * 50, two=secret)
    for _ in ("record", "replay"):
        with takeover(kit := Offline()):
            kit.record_once(path := tmp_path / "run.json")
            clerk(model=OfflineModel(lambda r: "Sorry." if r.results() else wrong))("One")
        kit.verify()
    assert not re.search("first-h|nd-half", path.read_text())


def test_a_script_beside_a_replay_is_still_checked(unverified, tmp_path):
    unverified.replay(record(tmp_path / "run.json", "One"))
    unverified.script("clerk", call("lookup", order="A7", extra=1))
    with pytest.raises(Exception, match="no argument 'extra'"):
        clerk()("One")


def test_a_recording_holds_each_message_once(tmp_path):
    first, second = json.loads(record(tmp_path / "run.json", "One").read_text())["calls"]
    assert (len(first["messages"]), second["continues"], len(second["messages"])) == (1, 0, 2)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recording_saved_by_another_editor_opens(tmp_path, encoding):
    path = record(tmp_path / "run.json", "Zoë")
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert str(clerk(model=Recording(path).model("clerk"))("Zoë")) == "Re: Zoë\n"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "Expecting value"),
        ("[]", "not a recording"),
        ('{"version": 2}', "upgrade"),
        ('{"version": "1"}', "not a recording"),
    ],
)
def test_a_file_that_cannot_be_replayed_says_why(tmp_path, content, reason):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(ValueError, match=reason):
        Recording(tmp_path / "run.json")
