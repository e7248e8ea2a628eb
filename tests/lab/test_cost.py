import asyncio
import json

import pytest
from strands import Agent

from strands_lab.analysis.cost import cost_of, seconds_of, with_caching
from strands_lab.billing.counting import OPENAI
from strands_lab.billing.tariffs import tariff_of
from strands_lab.engine.metrics import charges_of, usage_of
from strands_scenarios.usage import Usage
from strands_testkit import Offline, throttle
from strands_testkit.model import causality

JSON = "--format", "json"
ORDERS = [
    {"order_id": f"W-{n * 7919}", "total": n * 12.5, "status": "shipped"} for n in range(1, 9)
]
PROSE = "The tide was out by noon, and the boats lay on their sides in the mud until the evening"
CODE = "def total(lines):\n    return sum(line.price * line.count for line in lines if not"
TOKENIZED = [  # Each with its tokens by o200k_base, and the error that docs/results.md states.
    (f"{PROSE} brought it back. " * 4, 97, 0.1),
    (json.dumps(ORDERS), 202, 0.1),
    (f"{CODE} line.is_void)\n\n" * 4, 88, 0.2),
]


async def charges(work):
    """`work` gets a function that has a fresh agent answer messages of so many tokens."""
    kit = Offline()
    kit.policy("agent", lambda request: "word" * 46)  # 50 tokens, which take one second.

    async def ask(*sizes, prompt=""):
        agent = Agent(kit.model("agent"), system_prompt=prompt, callback_handler=None)
        for size in sizes:
            await agent.invoke_async("word" * (size - 4))

    with causality.tracking():
        await work(ask)
    return list(charges_of(kit.trace.calls, lambda call: 1))


@pytest.mark.parametrize(
    ("sizes", "uncached", "cached"),
    [
        ((500, 100), 500 + 650, 500 + 650),
        ((2000,), 2000, 2500),
        ((2000, 150), 2000 + 2200, 2500 + 200 + 250),
        ((1000, 150), 1000 + 1200, 1000 + 1500),
    ],
    ids=["too short", "writing costs more", "reading costs less", "a start that was too short"],
)
async def test_caching_follows_the_providers_rules(sizes, uncached, cached):
    written = 5 * 50 * len(sizes)
    cost = cost_of(list(with_caching(await charges(lambda ask: ask(*sizes)))))
    assert cost == {"uncached": uncached + written, "cached": cached + written}


async def test_agents_share_a_long_prompt_unless_they_start_together():
    async def two_rounds(ask):
        for prompts in ("aa", "ab"):
            await asyncio.gather(*(ask(100, prompt=p * 8000) for p in prompts))

    assert [call.read for call in with_caching(await charges(two_rounds))] == [0, 0, 2000, 0]


@pytest.mark.parametrize(
    ("model", "provider", "shortest", "read", "write", "is_automatic"),
    [
        ("openai:gpt-4.1", "OpenAI", 1024, 0.25, 1, True),
        ("gpt-5-mini", "OpenAI", 1024, 0.1, 1, True),
        ("anthropic:claude-sonnet-4-5", "Anthropic", 1024, 0.1, 1.25, False),
        (
            "bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0",
            "Anthropic",
            4096,
            0.1,
            1.25,
            False,
        ),
        ("claude-3-5-haiku-latest", "Anthropic", 2048, 0.1, 1.25, False),
        ("claude-opus-4-7", None, 2048, 0.1, 1.25, False),
        ("claude-opus-5", None, 512, 0.1, 1.25, False),
        ("bedrock:global.anthropic.claude-opus-4-7", None, 4096, 0.1, 1.25, False),
        ("gpt-5.6", "OpenAI", 1024, 0.1, 1.25, True),
        ("gemini-2.5-flash", None, 2048, 0.1, 1, True),
        ("gemini-2.5-pro", None, 2048, 0.1, 1, True),
        ("gemini-3.1-pro-preview", None, 4096, 0.1, 1, True),
    ],
)
def test_each_model_is_counted_and_cached_as_its_provider_does(
    model, provider, shortest, read, write, is_automatic
):
    tariff = tariff_of(model)
    assert getattr(tariff.counting, "provider", None) == provider
    assert (tariff.rule.minimum, tariff.always_caches) == (shortest, is_automatic)
    assert (tariff.cache_read, tariff.cache_write) == pytest.approx((read, write))
    assert tariff.cached(shortest - 1, stored=0, setup=0) == (0, 0)
    assert tariff.cached(shortest, stored=shortest - 1, setup=0) == (0, shortest)
    assert tariff.cached(shortest + 5, stored=shortest, setup=0) == (shortest, 5)


@pytest.mark.parametrize(("text", "tokens", "error"), TOKENIZED)
def test_a_text_is_counted_much_as_openais_own_tokenizer_does(text, tokens, error):
    assert OPENAI.message([{"text": text}]) == pytest.approx(tokens + 4, rel=error)


@pytest.mark.slow
def test_the_metrics_follow_the_price_and_an_old_baseline_still_passes(cli, tmp_path):
    words = "compare", "short", "--scenario", "oncall", "--pattern", "swarm"
    (baseline := tmp_path / "b.json").write_text(cli(*words, *JSON).out)
    plain, openai, anthropic = (
        cli(*words, *JSON, "--baseline", baseline, "--check", *price).json["runs"][0]
        for price in ((), ("--price", "gpt-4.1"), ("--price", "claude-sonnet-4-5"))
    )
    sent = [run["metrics"]["input_tokens"] for run in (plain, openai, anthropic)]
    assert sent[0] != sent[1] < sent[2] / 1.15
    assert (anthropic["counted_as"], "counted_as" in plain) == ("Anthropic", False)
    assert sum(turn["metrics"]["input_tokens"] for turn in anthropic["turns"]) == sent[2]
    assert anthropic["range"]["input_tokens"] == [round(0.9 * sent[2]), round(1.1 * sent[2])]


async def test_time_follows_the_longest_path_and_the_limit_on_parallel_calls():
    async def crossed(ask):
        async def chain(*sizes):
            for size in sizes:
                await ask(size)

        await asyncio.gather(chain(50_000, 5), chain(5, 50_000))

    assert seconds_of(await charges(crossed), None) == 13  # Not 11.5 for each step.
    wide = await charges(lambda ask: asyncio.gather(*(ask(2500) for _ in range(20))))
    assert [seconds_of(wide, limit) for limit in (None, 8, 1)] == [2, 6, 40]


async def test_a_throttled_attempt_is_not_counted_as_a_call(offline):
    offline.script("solo", throttle(), "Done.")
    await Agent(name="solo").invoke_async("Go")
    usage = usage_of(list(charges_of(offline.trace.calls, lambda call: 1)))
    assert (len(offline.trace.calls), usage.model_calls, usage.depth) == (2, 1, 1)


def test_work_that_waits_adds_its_depth_and_parallel_work_does_not():
    two, three = Usage(depth=2), Usage(depth=3)
    assert (two.then(three).depth, two.beside(three).depth) == (5, 3)


def test_dollars_come_from_the_price_list_with_a_model_for_each_role(cli):
    def run(*prices):
        return cli(
            "run", "agents-as-tools", *(w for p in prices for w in ("--price", p)), *JSON
        ).json

    dear, cheap = "anthropic:claude-sonnet-4-5", "claude-haiku-4-5"
    whole = run(dear)
    assert (
        whole["cost"]["uncached"]
        == whole["metrics"]["input_tokens"] + 5 * whole["metrics"]["output_tokens"]
    )
    assert whole["cost_usd"] == pytest.approx(3 * whole["cost"]["uncached"] / 1e6)
    assert run(cheap)["cost_usd"] < run(dear, f"extractor={cheap}")["cost_usd"] < whole["cost_usd"]
    assert "cost_usd" not in run()
