import asyncio
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from strands_patterns.workflow.dag import Task, graph_of
from strands_scenarios import RunFailed
from strands_scenarios.events.policies import POLICIES
from strands_scenarios.events.sample import generate_pages, sample_answer
from strands_scenarios.python_node import PythonNode
from strands_testkit import OfflineModel, outage


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([Task("a", "", ("b",)), Task("b", "", ("a",))], "cycle: a -> b -> a"),
        ([Task("a", "", ("z",))], "needs 'z', which is not a task"),
        ([Task("a", ""), Task("a", "")], "same name"),
    ],
)
def test_a_bad_dag_is_refused_before_a_node_is_built(tasks, message):
    with pytest.raises(ValueError, match=message):
        graph_of(tasks, pytest.fail)


@given(st.lists(st.sets(st.integers(0, 6)), min_size=1, max_size=7))
def test_each_task_of_any_dag_runs_once_with_all_its_inputs(needs):
    tasks = [
        Task(str(n), "", tuple(str(parent) for parent in sorted(parents) if parent < n))
        for n, parents in enumerate(needs)
    ]
    runs = []

    def node_for(task):
        async def work(inputs):
            runs.append((task.name, tuple(sorted(text.strip() for text in inputs))))
            return task.name

        return PythonNode(work)

    async def run():
        await graph_of(tasks, node_for).build().invoke_async("Go")

    asyncio.run(run())
    assert sorted(runs) == [(task.name, task.needs) for task in tasks]


@pytest.mark.real_model  # The legacy wiring has a Model class of its own, which the guard blocks.
class TestLegacy:
    @pytest.fixture(autouse=True)
    def legacy(self, monkeypatch, tmp_path):
        monkeypatch.setenv("STRANDS_WORKFLOW_DIR", str(tmp_path))
        pytest.importorskip("strands_tools")
        from strands_patterns.workflow import legacy

        monkeypatch.setattr("random.uniform", min)  # The tool waits up to 1 s before each task.

        async def run(seconds, **policies):
            pages, _ = generate_pages(tmp_path, 1, 10)
            roles = POLICIES | policies
            return await legacy.run(pages, lambda role: OfflineModel(roles[role]), seconds)

        return run

    def test_it_gives_the_same_calendar(self, cli):
        run = cli("run", "workflow-legacy", "--format", "json").json
        assert run["result"] == sample_answer().model_dump()

    async def test_a_failed_task_fails_the_run_and_does_not_hang(self, legacy):
        with pytest.raises(RunFailed, match="provider is down"):
            await legacy(30, extractor=lambda request: outage())

    async def test_it_has_a_deadline(self, legacy):
        with pytest.raises(RunFailed, match=r"deadline of 0\.05 s"):
            await legacy(0.05, extractor=lambda request: time.sleep(0.3) or "Late.")


async def test_a_builder_can_build_again():
    tasks = [
        Task("a", ""),
        Task("b", "", ("a",)),
        Task("c", "", ("b",)),
        Task("join", "", ("a", "c")),
    ]

    async def work(inputs):
        return "Done."

    builder = graph_of(tasks, lambda task: PythonNode(work))
    for _ in range(2):
        result = await builder.build().invoke_async("Go")
        assert [node.node_id for node in result.execution_order] == ["a", "b", "c", "join"]
