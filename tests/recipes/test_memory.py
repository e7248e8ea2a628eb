import sys
from datetime import timedelta

import pytest
from strands import Agent
from strands.storage import InMemoryStorage

from strands_patterns.recipes.trajectories import find, save
from strands_testkit import call
from support.order_desk import lookup
from support.processes import run

PROCESS = """
import asyncio, sys
from strands import Agent
from strands.storage import LocalFileStorage
from strands_patterns.recipes.memory import saved_notes
from strands_testkit import OfflineModel, call

def policy(request):
    if "?" in request.prompt or request.results():
        return request.system_prompt.splitlines()[-1]
    return call("notebook", mode="write", insert_line=-1, new_str=request.prompt)

def new_agent(brief, tools, **options):
    return Agent(OfflineModel(policy), system_prompt=brief, tools=tools, **options)

asyncio.run(saved_notes(new_agent, LocalFileStorage("notes"))(sys.argv[1]))
"""


@pytest.mark.slow
def test_only_the_default_window_loses_the_fact_from_turn_two(cli):
    runs = cli("compare", "--scenario", "memory", "--format", "json").json["runs"]
    [lost] = [run for run in runs if not run["correct"]]
    assert len(runs) == 5 and lost["pattern"] == "default-window"
    assert "assistant" in lost["why"] and "INC-77" in lost["why"]


@pytest.mark.slow
def test_a_new_process_starts_from_the_saved_notes(tmp_path):
    assert "INC-77" not in run(sys.executable, "-c", PROCESS, "It is INC-77.", cwd=tmp_path).stdout
    assert "INC-77" in run(sys.executable, "-c", PROCESS, "Which is it?", cwd=tmp_path).stdout


async def test_a_good_run_is_found_for_a_similar_prompt_without_its_values_until_it_expires(
    offline,
):
    offline.script("desk", call("lookup").fails(), call("lookup", order="A7"), "Shipped.")
    agent, storage = Agent(name="desk", tools=[lookup]), InMemoryStorage()
    await agent.invoke_async(prompt := "Where is my order A7?")
    await save(storage, prompt, agent.messages)
    assert (await find(storage, "where is my order B9")).endswith("request: lookup(order).")
    assert await find(storage, "Please close my account.") == await find(storage, "") == ""

    await save(storage, prompt, agent.messages, keep_for=timedelta(0))
    assert await find(storage, prompt) == "" and await storage.list("") == []
