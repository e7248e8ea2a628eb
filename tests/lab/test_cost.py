import asyncio

import pytest
from strands import Agent

from strands_patterns.lab.analysis.cost import cost_of, seconds_of, with_caching
from strands_patterns.lab.engine.metrics import charges_of, usage_of
from strands_scenarios.usage import Usage
from strands_testkit import Offline, throttle
from strands_testkit.model import causality

JSON = "--format", "json"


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


async def test_parallel_agents_share_a_long_prompt_and_no_other():
    def three(prompts):
        return charges(lambda ask: asyncio.gather(*(ask(100, prompt=p * 8000) for p in prompts)))

    assert [call.read for call in with_caching(await three("aab"))] == [0, 2000, 0]


async def test_time_follows_the_longest_path_and_the_limit_on_parallel_calls():
    async def crossed(ask):
        async def chain(*sizes):
            for size in sizes:
                await ask(size)

        await asyncio.gather(chain(50_000, 5), chain(5, 50_000))

    assert seconds_of(await charges(crossed), None) == 13  # Not 11.5 for each step.
    wide = await charges(lambda ask: asyncio.gather(*(ask(2500) for _ in range(20))))
    assert [seconds_of(wide, limit) for limit in (None, 8, 1)] == [2, 6, 40]


async def test_a_throttled_attempt_is_no_call(offline):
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
